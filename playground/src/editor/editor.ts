import { isolateHistory } from "@codemirror/commands";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, type ViewUpdate } from "@codemirror/view";
import { find } from "../dom";
import { download, readText } from "../files";

interface Options {
  extensions: Extension;
  onEdit: (update: ViewUpdate) => void;
  onError: (error: unknown) => void;
}

/** A pane that edits one file at a time, and keeps the undo history of each. */
export class Editor {
  readonly view: EditorView;
  readonly #extensions: Extension;
  readonly #parked = new Map<string, EditorState>();
  #name = "";

  constructor(pane: HTMLElement, { extensions, onEdit, onError }: Options) {
    this.view = new EditorView({ parent: find(".editor", pane) });
    this.#extensions = [extensions, EditorView.updateListener.of((update) => update.docChanged && onEdit(update))];

    const open = (file: File): Promise<void> => readText(file).then((text) => this.replace(text), onError);
    const chooser = find<HTMLInputElement>("input[type=file]", pane);
    find(".open", pane).onclick = () => chooser.click();
    find(".save", pane).onclick = () => download(this.#name, new Blob([this.text]));
    chooser.onchange = () => {
      if (chooser.files?.[0]) void open(chooser.files[0]);
      // Otherwise choosing the same file again would be no change.
      chooser.value = "";
    };
    pane.ondragover = (event) => event.preventDefault();
    const drop = (event: DragEvent): void => {
      const file = event.dataTransfer?.files[0];
      if (!file) return;
      event.preventDefault();
      void open(file);
    };
    // Ahead of CodeMirror, which would insert the file in the middle of the text.
    pane.addEventListener("drop", drop, { capture: true });
  }

  get name(): string {
    return this.#name;
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** Turns to the file `name`, which holds `text` unless it has been shown before. */
  show(name: string, text: string): void {
    this.#parked.set(this.#name, this.view.state);
    this.#name = name;
    this.view.setState(this.#parked.get(name) ?? EditorState.create({ doc: text, extensions: this.#extensions }));
  }

  /** Replaces the text in one step that can be undone. */
  replace(text: string): void {
    this.view.dispatch({
      changes: { from: 0, to: this.view.state.doc.length, insert: text },
      annotations: isolateHistory.of("full"),
    });
  }
}
