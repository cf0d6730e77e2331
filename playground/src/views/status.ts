import { sum } from "d3-array";
import type { Progress } from "stanlift";
import { button, element, find } from "../dom";
import type { Failure } from "../sampling/protocol";

/** How a run is going, or why it failed. */
export class StatusView {
  readonly #line = find("#status");
  readonly #bar = find<HTMLProgressElement>("#progress");
  readonly #failure = find("#failure");
  readonly #onReveal: (line: number) => void;
  readonly #shares = new Map<number, number>();

  constructor(onReveal: (line: number) => void) {
    this.#onReveal = onReveal;
  }

  get text(): string {
    return this.#line.textContent;
  }

  /** Says whether the program or the data have changed since the run began. */
  markOutdated(outdated: boolean): void {
    find("#outdated").hidden = !outdated;
  }

  /** Writes only a change, since screen readers announce each one. */
  say(text: string): void {
    if (this.#line.textContent !== text) this.#line.textContent = text;
  }

  begin(chains: number): void {
    this.#shares.clear();
    this.#bar.max = chains;
    this.#bar.value = 0;
    this.#bar.hidden = false;
    this.say("Compiling…");
  }

  advance({ chain, done, total }: Progress): void {
    this.#shares.set(chain, done / total);
    this.#bar.value = sum(this.#shares.values());
    this.say("Sampling…");
  }

  end(): void {
    this.#bar.hidden = true;
  }

  showFailure(failure: Failure | undefined): void {
    this.#failure.replaceChildren();
    if (!failure) return;
    const { message, line } = failure;
    this.#failure.append(element("pre", {}, message.trimEnd()));
    if (line) this.#failure.append(button(`Go to line ${line}`, () => this.#onReveal(line), { className: "link" }));
  }
}
