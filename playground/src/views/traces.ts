import { deviation, mean } from "d3-array";
import { element, find } from "../dom";
import { formatEstimate } from "../format";
import { Plot } from "../plot/canvas";
import { chainColour, paintHistogram, paintTrace } from "../plot/column";
import { Draws, isSamplerColumn } from "../sampling/draws";
import { Picker } from "./picker";

const PAGE_SIZE = 6;
/** Painting at every batch would take a processor from the chains. */
const REFRESH_MILLISECONDS = 80;

export function meanAndSd(values: number[]): string {
  if (values.length === 0) return "no finite draws";
  const sd = deviation(values) ?? 0;
  return `${formatEstimate(mean(values) ?? NaN, sd)} ± ${formatEstimate(sd, sd)}`;
}

/** One column's trace and histogram. Its draws are gathered only when it is painted. */
class Card {
  readonly #name = element("code");
  readonly #estimate = element("span", { className: "muted", title: "Mean ± standard deviation" });
  readonly #trace = element("canvas", { role: "img" });
  readonly #histogram = element("canvas", { role: "img" });
  readonly #caption = element("figcaption", {}, this.#name, " ", this.#estimate);
  readonly root = element("figure", { hidden: true }, this.#caption, this.#trace, this.#histogram);
  readonly #plots = [
    new Plot(this.#trace, (surface) => paintTrace(surface, this.#draws, this.#column)),
    new Plot(this.#histogram, (surface) => {
      const values = this.#draws.pooled(this.#column);
      this.#estimate.textContent = meanAndSd(values);
      paintHistogram(surface, values);
    }),
  ];
  #draws = new Draws();
  #column = "";

  show(draws: Draws, column: string | undefined): void {
    this.root.hidden = column === undefined;
    this.#draws = draws;
    this.#column = this.#name.textContent = column ?? "";
    this.#trace.ariaLabel = `Trace of ${column}`;
    this.#histogram.ariaLabel = `Histogram of ${column}`;
    for (const plot of this.#plots) plot.invalidate();
  }
}

function key(label: string, colour: string): HTMLElement {
  const entry = element("li", { className: "key" }, label);
  entry.style.setProperty("--key", `var(--${colour})`);
  return entry;
}

/** The tab of traces and histograms, which grow as the draws arrive. */
export class TracesView {
  readonly #cards = Array.from({ length: PAGE_SIZE }, () => new Card());
  readonly #legend = element("ul", { className: "legend muted", ariaLabel: "Legend" });
  readonly picker = new Picker(PAGE_SIZE, (columns) => {
    this.#chosen = columns;
    this.#refresh();
  });
  #draws = new Draws();
  #columns: readonly string[] = [];
  #chosen: string[] = [];
  #timer: number | undefined;

  constructor() {
    find("#draws").append(this.picker.root, this.#legend, ...this.#cards.map(({ root }) => root));
  }

  show(draws: Draws): void {
    this.#draws = draws;
    if (draws.columns === this.#columns) {
      this.#timer ??= window.setTimeout(() => this.#refresh(), REFRESH_MILLISECONDS);
      return;
    }
    this.#columns = draws.columns;
    this.picker.offer(draws.columns.toSorted((a, b) => Number(isSamplerColumn(a)) - Number(isSamplerColumn(b))));
  }

  #refresh(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const [index, card] of this.#cards.entries()) card.show(this.#draws, this.#chosen[index]);
    const divergent = this.#draws.chains("divergent__");
    this.#legend.replaceChildren(...divergent.map((_, chain) => key(`Chain ${chain + 1}`, chainColour(chain))));
    if (divergent.some((flags) => flags.includes(1))) this.#legend.append(key("Divergence", "error"));
    if (this.#draws.stride > 1) this.#legend.append(element("li", {}, `One draw in ${this.#draws.stride} is plotted`));
  }
}
