import { json } from "@codemirror/lang-json";
import type { Extension } from "@codemirror/state";
import { placeholder, type ViewUpdate } from "@codemirror/view";
import { element, find } from "./dom";
import type { Drafts } from "./drafts";
import { Editor } from "./editor/editor";
import { movePoint, type Point } from "./editor/points";
import { problems, reveal } from "./editor/problems";
import { editing } from "./editor/setup";
import { stan } from "./editor/stan";
import { type Example, examples, type Source } from "./examples";
import { showPane } from "./views/tabs";

const DRAG = "input.drag";

interface Handlers {
  /** Another example was chosen, or this one was reset. */
  onOpen: () => void;
  onEdit: (dragged: boolean) => void;
  onError: (error: unknown) => void;
}

/** The program and the data. Each example keeps its own edits, so choosing another loses nothing. */
export class Workspace {
  readonly #menu = find<HTMLSelectElement>("#example");
  readonly #reset = find("#reset");
  readonly #drafts: Drafts;
  readonly #program: Editor;
  readonly #data: Editor;
  #example: Example;

  constructor(drafts: Drafts, { onOpen, onEdit, onError }: Handlers) {
    this.#drafts = drafts;
    const editor = (pane: string, extensions: Extension): Editor => {
      const made: Editor = new Editor(find(pane), {
        extensions,
        onError,
        onEdit: ({ transactions }: ViewUpdate) => {
          drafts.set(made.name, made.text);
          this.#markEdits();
          onEdit(transactions.some((transaction) => transaction.isUserEvent(DRAG)));
        },
      });
      return made;
    };
    const hint = placeholder('Paste or drop JSON: {"y": [1, 3]}');
    this.#program = editor("#program", [editing("Program"), stan, problems(find("#problems"))]);
    this.#data = editor("#data", [editing("Data"), json(), hint]);

    this.#menu.append(...examples.map(({ id }) => element("option", { value: id })));
    this.#example = this.#open(drafts.get("example"));
    this.#markEdits();
    this.#menu.onchange = () => {
      drafts.set("example", this.#menu.value);
      this.#example = this.#open(this.#menu.value);
      this.#markEdits();
      onOpen();
    };
    this.#reset.onclick = () => {
      this.#program.replace(this.#example.code);
      this.#data.replace(this.#example.data);
      this.#menu.focus();
      onOpen();
    };
  }

  get example(): Example {
    return this.#example;
  }

  get source(): Source {
    return { code: this.#program.text, data: this.#data.text };
  }

  movePoint(index: number, point: Point): void {
    this.#data.view.dispatch({ changes: movePoint(this.#data.text, index, point), userEvent: DRAG });
  }

  reveal(line: number): void {
    showPane("program");
    reveal(this.#program.view, { line, column: 1, endLine: line, endColumn: Infinity });
  }

  #open(id: string | undefined): Example {
    const example = examples.find((example) => example.id === id) ?? examples[0];
    const { code, data } = this.#draftOf(example);
    this.#menu.value = example.id;
    this.#program.show(`${example.id}.stan`, code);
    this.#data.show(`${example.id}.json`, data);
    return example;
  }

  #draftOf({ id, code, data }: Example): Source {
    return { code: this.#drafts.get(`${id}.stan`) ?? code, data: this.#drafts.get(`${id}.json`) ?? data };
  }

  #markEdits(): void {
    for (const [index, example] of examples.entries()) {
      const { code, data } = this.#draftOf(example);
      const edited = code !== example.code || data !== example.data;
      const option = this.#menu.options[index];
      if (option) option.text = edited ? `${example.title} (edited)` : example.title;
      if (example === this.#example) this.#reset.hidden = !edited;
    }
  }
}
