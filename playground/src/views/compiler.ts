import { EditorState } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { explain, type ModelOptions, type Stage, stages } from "stanlift";
import { element, find } from "../dom";
import { ir } from "../editor/ir";
import { viewing } from "../editor/setup";
import type { Source } from "../examples";
import { describe, modelOf } from "../sampling/protocol";

/** The tab that says what the compiler made of each line, and shows the IR after each pass. */
export class CompilerView {
  readonly #panel = find("#compiler");
  readonly #explanation = find(".explanation", this.#panel);
  readonly #select = find<HTMLSelectElement>("select", this.#panel);
  readonly #view = new EditorView({ parent: find(".editor", this.#panel) });
  readonly #onBusy: () => void;
  #stages: Stage[] = [];
  #work: AbortController | undefined;

  /** `onBusy` is called whenever `busy` may have changed. */
  constructor(onBusy: () => void) {
    this.#onBusy = onBusy;
    this.#select.onchange = () => this.#showStage();
  }

  /** Compiling runs the transformed data, which may never end. */
  get busy(): boolean {
    return this.#work !== undefined;
  }

  stop(): void {
    if (!this.#work) return;
    this.#work.abort();
    this.#finish("Stopped.", []);
  }

  async compile(source: Source, seed: ModelOptions["seed"]): Promise<void> {
    this.#work?.abort();
    this.#work = new AbortController();
    const { signal } = this.#work;
    const options = { ...modelOf(source), seed, signal, onPrint: () => {} };
    this.#panel.ariaBusy = "true";
    this.#explanation.textContent ||= "Compiling…";
    this.#onBusy();
    try {
      const explanation = await explain(options);
      const all = await stages(options);
      if (!signal.aborted) this.#finish(explanation, all);
    } catch (error) {
      if (!signal.aborted) this.#finish(describe(error).message, []);
    }
  }

  #finish(explanation: string, all: Stage[]): void {
    this.#work = undefined;
    this.#panel.ariaBusy = null;
    this.#explanation.textContent = explanation.trimEnd();
    const chosen = this.#select.selectedIndex;
    this.#stages = all;
    this.#select.replaceChildren(...all.map(({ name }) => element("option", {}, name)));
    this.#select.selectedIndex = chosen >= 0 && chosen < all.length ? chosen : all.length - 1;
    this.#select.disabled = all.length === 0;
    this.#showStage();
    this.#onBusy();
  }

  #showStage(): void {
    const doc = this.#stages[this.#select.selectedIndex]?.ir ?? "";
    this.#view.setState(EditorState.create({ doc, extensions: [viewing("IR"), ir, EditorState.readOnly.of(true)] }));
  }
}
