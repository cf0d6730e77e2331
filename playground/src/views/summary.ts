import { ascending, descending, sort } from "d3-array";
import type { Summary, SummaryRow } from "stanlift";
import { button, element, find } from "../dom";
import { formatCount, formatEstimate } from "../format";
import { Picker } from "./picker";

const PAGE_SIZE = 50;

interface Statistic {
  field: Exclude<keyof SummaryRow, "name">;
  heading: string;
  format: (value: number, row: SummaryRow) => string;
  /** Sorting brings the worst to the top. */
  order: "ascending" | "descending";
}

/** Heavy tails inflate the standard deviation, which alone would round the quantiles away. */
const estimate = (value: number, { sd, q5, q95 }: SummaryRow): string =>
  formatEstimate(value, Math.min(sd, q95 - q5 || sd));
const whole = (value: number): string => formatCount(Math.round(value));

const STATISTICS: Statistic[] = [
  { field: "mean", heading: "Mean", format: estimate, order: "descending" },
  { field: "mcse", heading: "MCSE", format: (value) => formatEstimate(value, value), order: "descending" },
  { field: "sd", heading: "SD", format: estimate, order: "descending" },
  { field: "q5", heading: "5%", format: estimate, order: "descending" },
  { field: "median", heading: "50%", format: estimate, order: "descending" },
  { field: "q95", heading: "95%", format: estimate, order: "descending" },
  { field: "essBulk", heading: "Bulk ESS", format: whole, order: "ascending" },
  { field: "essTail", heading: "Tail ESS", format: whole, order: "ascending" },
  { field: "rHat", heading: "R-hat", format: (value) => value.toFixed(3), order: "descending" },
];

function tableRow(row: SummaryRow): HTMLElement {
  const cells = STATISTICS.map(({ field, format }) => (Number.isNaN(row[field]) ? "–" : format(row[field], row)));
  const name = element("th", { scope: "row" }, row.name);
  return element("tr", {}, name, ...cells.map((text) => element("td", {}, text)));
}

/** The tab of warnings and estimates. */
export class SummaryView {
  readonly #panel = find("#summary");
  readonly #table = find(".table", this.#panel);
  readonly #headings = new Map(STATISTICS.map((statistic) => [statistic, this.#heading(statistic)]));
  readonly picker = new Picker(PAGE_SIZE, (names) => {
    const rows = names.flatMap((name) => this.#rows.get(name) ?? []);
    find("tbody", this.#table).replaceChildren(...rows.map(tableRow));
  });
  #rows = new Map<string, SummaryRow>();
  #sortedBy: Statistic | undefined;

  constructor() {
    const corner = element("th", { scope: "col" }, "Variable");
    find("thead", this.#table).append(element("tr", {}, corner, ...this.#headings.values()));
    this.#table.before(this.picker.root);
    this.show(undefined);
  }

  show(summary: Summary | undefined): void {
    const warnings = summary?.warnings.map((text) => element("li", { className: "warning" }, text)) ?? [];
    const otherwise = summary
      ? element("li", { className: "sound" }, "The diagnostics found no problem.")
      : element("li", { className: "muted" }, "The summary appears when a run has finished.");
    find(".verdict", this.#panel).replaceChildren(...(warnings.length > 0 ? warnings : [otherwise]));
    const badge = element("span", { className: "badge", role: "img", ariaLabel: `warnings: ${warnings.length}` });
    badge.append(String(warnings.length));
    find("#summary-tab").replaceChildren("Summary", ...(warnings.length > 0 ? [badge] : []));
    this.#table.hidden = !summary;
    this.#rows = new Map(summary?.rows.map((row) => [row.name, row]));
    this.#sortBy(this.#sortedBy);
  }

  #heading(statistic: Statistic): HTMLElement {
    const toggle = (): void => this.#sortBy(this.#sortedBy === statistic ? undefined : statistic);
    return element("th", { scope: "col" }, button(statistic.heading, toggle));
  }

  #sortBy(statistic: Statistic | undefined): void {
    this.#sortedBy = statistic;
    for (const [each, heading] of this.#headings) heading.ariaSort = each === statistic ? each.order : null;
    const rows = [...this.#rows.values()];
    const compare = statistic?.order === "ascending" ? ascending : descending;
    const sorted = statistic ? sort(rows, (a, b) => compare(a[statistic.field], b[statistic.field])) : rows;
    this.picker.offer(sorted.map(({ name }) => name));
  }
}
