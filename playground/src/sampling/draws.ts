import { merge } from "d3-array";
import type { Batch } from "stanlift";

/** Plots of longer chains are thinned, so that painting them never holds up the page. */
const MAX_PLOTTED = 5000;

/** What the plots show of a run so far. */
export class Draws {
  /** The number of draws that each chain will have. */
  readonly length: number;
  /** One draw in so many is kept. */
  readonly stride: number;
  readonly #chains: Float64Array[][] = [];
  #positions = new Map<string, number>();
  #columns: readonly string[] = [];

  constructor(length = 1) {
    this.length = length;
    this.stride = Math.ceil(length / MAX_PLOTTED);
  }

  get columns(): readonly string[] {
    return this.#columns;
  }

  add({ chain, start, count, columns, values }: Batch): void {
    if (this.#columns.length === 0) {
      this.#columns = columns;
      this.#positions = new Map(columns.map((name, position) => [name, position]));
    }
    while (this.#chains.length <= chain) this.#chains.push([]);
    for (let row = 0; row < count; row++) {
      if ((start + row) % this.stride !== 0) continue;
      this.#chains[chain]?.push(values.slice(row * columns.length, (row + 1) * columns.length));
    }
  }

  /** A column's values in each chain. */
  chains(name: string): number[][] {
    const position = this.#positions.get(name);
    return position === undefined ? [] : this.#chains.map((rows) => rows.map((row) => row[position] ?? NaN));
  }

  /** A column's finite values, from all chains. */
  pooled(name: string): number[] {
    return merge<number>(this.chains(name)).filter(Number.isFinite);
  }
}

export const isSamplerColumn = (name: string): boolean => name.endsWith("__");

/** The variable of which a column is an element. */
export const variableOf = (column: string): string => column.replace(/\W.*/, "");
