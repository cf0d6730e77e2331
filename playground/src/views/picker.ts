import { rollup } from "d3-array";
import { button, element } from "../dom";
import { formatCount } from "../format";
import { isSamplerColumn, variableOf } from "../sampling/draws";

const MAX_CHIPS = 24;

/** Splits at the commas and spaces that are outside brackets. */
const termsOf = (filter: string): string[] =>
  (filter.match(/[^\s,[]+(\[[^\]]*\]?)?/g) ?? []).map((term) => term.replace(/\s/g, ""));

/** Chooses a page of columns from any number: by a filter that is typed, or built by pressing variables' names. */
export class Picker {
  readonly root: HTMLElement;
  readonly #filter = element("input", {
    type: "search",
    ariaLabel: "Filter the variables",
    placeholder: "Filter: mu, b[2]",
    spellcheck: false,
    autocapitalize: "off",
    oninput: () => this.#turnTo(0),
  });
  readonly #chips = element("div", { className: "chips", role: "group", ariaLabel: "Variables" });
  readonly #range = element("span", { className: "muted range" });
  readonly #previous = button("‹", () => this.#turnTo(this.#page - 1), { ariaLabel: "Previous page" });
  readonly #next = button("›", () => this.#turnTo(this.#page + 1), { ariaLabel: "Next page" });
  readonly #pageSize: number;
  readonly #onChoice: (columns: string[]) => void;
  #columns: readonly string[] = [];
  #variables = new Map<string, number>();
  #page = 0;

  constructor(pageSize: number, onChoice: (columns: string[]) => void) {
    this.#pageSize = pageSize;
    this.#onChoice = onChoice;
    const controls = element("div", { className: "controls" }, this.#filter, this.#range, this.#previous, this.#next);
    this.root = element("div", { className: "picker", hidden: true }, controls, this.#chips);
  }

  /** Keeps the filter, so that the same columns can be watched from run to run. */
  offer(columns: readonly string[]): void {
    this.#columns = columns;
    this.#variables = rollup(columns, (elements) => elements.length, variableOf);
    const chips = [...this.#variables]
      .map(([name, size]) => this.#chip(name, size))
      .filter(({ value }) => isListed(value));
    this.#chips.replaceChildren(...chips.slice(0, MAX_CHIPS));
    this.root.hidden = columns.length === 0;
    this.#turnTo(0);
  }

  clearFilter(): void {
    this.#filter.value = "";
  }

  #chip(name: string, size: number): HTMLButtonElement {
    const chip = button(name, () => this.#toggle(name), { value: name });
    if (size > 1) chip.append(" ", element("small", {}, formatCount(size)));
    return chip;
  }

  #toggle(name: string): void {
    const terms = new Set(termsOf(this.#filter.value));
    if (!terms.delete(name)) terms.add(name);
    this.#filter.value = [...terms].join(", ");
    this.#turnTo(0);
  }

  /** A variable's whole name means only that variable; any other term is the start of a name. */
  #matches(column: string, term: string): boolean {
    return this.#variables.has(term) ? variableOf(column) === term : column.startsWith(term);
  }

  #turnTo(page: number): void {
    const terms = termsOf(this.#filter.value);
    const matching = this.#columns.filter((column) =>
      terms.length === 0 ? isListed(column) : terms.some((term) => this.#matches(column, term)),
    );
    const start = page * this.#pageSize;
    const chosen = matching.slice(start, start + this.#pageSize);
    const end = start + chosen.length;
    this.#page = page;
    this.#range.textContent =
      end === 0 ? "No match" : `${formatCount(start + 1)}–${formatCount(end)} of ${formatCount(matching.length)}`;
    this.#previous.disabled = page === 0;
    this.#next.disabled = end >= matching.length;
    for (const chip of this.#chips.querySelectorAll("button")) chip.ariaPressed = String(terms.includes(chip.value));
    this.#onChoice(chosen);
  }
}

/** The sampler's other columns are shown only when the filter asks for them. */
const isListed = (name: string): boolean => name === "lp__" || !isSamplerColumn(name);
