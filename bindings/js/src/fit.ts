/** A fit that lives in JavaScript's memory, and visits WebAssembly's to be examined. */
import { call, displayNames } from "./call.js";
import { argumentError } from "./error.js";
import type { Fit, Summary, SummaryRow, SviFit, Tensor, Variable } from "./types.js";
import { type Handle, type Kind, type NdArray, Tuple } from "./values.js";

interface Layout {
  kind: Kind | "tuple";
  shape: number[];
  fields?: Layout[];
}

interface Description {
  chains: number[];
  draws: number;
  columns: string[];
  statistics: string[];
  variables: (Layout & { name: string })[];
  details: { seed: number | bigint };
}

type SummaryColumn = "mean" | "mcse" | "sd" | "q5" | "median" | "q95" | "ess_bulk" | "ess_tail" | "r_hat";

interface SummaryByColumn {
  names: string[];
  columns: Record<SummaryColumn, NdArray>;
  warnings: string[];
  text: string;
}

/** WebAssembly's memory never shrinks, so it holds only the fit that was last used. */
let visitor: { parts: Uint8Array[]; fit: Handle } | undefined;

function visit(parts: Uint8Array[]): Handle {
  if (visitor?.parts !== parts) {
    visitor?.fit.free();
    visitor = undefined;
    const fits = parts.map((bytes) => call<Handle>("from_bytes", { bytes }));
    visitor = { parts, fit: call("merge", { fits }) };
    for (const fit of fits) fit.free();
  }
  return visitor.fit;
}

/** The arrays of a variable. Each slot of a tuple is one, with the name `pair.1`. */
function arraysOf(name: string, { kind, shape, fields }: Layout, outer: number[] = []): Variable[] {
  const sizes = [...outer, ...shape];
  if (fields) return fields.flatMap((field, slot) => arraysOf(`${name}.${slot + 1}`, field, sizes));
  return [{ name, shape: kind === "complex" ? [...sizes, 2] : sizes }];
}

export class StoredFit implements Fit {
  readonly seed: bigint;
  readonly chains: number;
  readonly draws: number;
  readonly variables: readonly Variable[];
  readonly columns: readonly string[];
  /** The bytes that each worker gave. */
  readonly #parts: Uint8Array[];

  constructor(parts: Uint8Array[]) {
    this.#parts = parts;
    const { chains, draws, columns, statistics, variables, details } = this.#call<Description>("describe_fit");
    this.seed = BigInt(details.seed);
    this.chains = chains.length;
    this.draws = draws;
    this.variables = variables.flatMap((variable) => arraysOf(variable.name, variable));
    this.columns = [...statistics, ...displayNames(columns)];
  }

  get(name: string): Tensor {
    const [root, ...slots] = this.variables.some((variable) => variable.name === name) ? name.split(".") : [name];
    let value = this.#call<NdArray | Tuple>("draws", { name: root });
    for (const slot of slots) value = (value as Tuple).fields[Number(slot) - 1] as NdArray | Tuple;
    if (value instanceof Tuple) throw argumentError(`${name} is a tuple; ask for a slot, such as ${name}.1`);
    return { shape: value.kind === "complex" ? [...value.shape, 2] : value.shape, values: value.values };
  }

  summary(): Summary {
    const { names, columns, warnings, text } = this.#call<SummaryByColumn>("summary");
    const row = (name: string, index: number): SummaryRow => {
      const at = (column: SummaryColumn): number => columns[column].values[index];
      const estimates = { mean: at("mean"), mcse: at("mcse"), sd: at("sd") };
      const quantiles = { q5: at("q5"), median: at("median"), q95: at("q95") };
      return { name, ...estimates, ...quantiles, essBulk: at("ess_bulk"), essTail: at("ess_tail"), rHat: at("r_hat") };
    };
    return { rows: names.map(row), warnings, text };
  }

  toCsv(): string[] {
    // A chain at a time, since WebAssembly's memory would otherwise have to hold all the text.
    const files = (_: unknown, only: number) => Object.entries(this.#call<Record<string, string>>("to_csv", { only }));
    const all = Array.from({ length: this.chains }, files).flat();
    return all.filter(([name]) => name.endsWith(".csv")).map(([, text]) => text);
  }

  #call<T>(method: string, named: Record<string, unknown> = {}): T {
    return call(method, { fit: visit(this.#parts), ...named });
  }
}

export class StoredSviFit extends StoredFit implements SviFit {
  readonly elbo: number;
  readonly trace: Float64Array;
  readonly paretoK: number;
  readonly warnings: readonly string[];
  readonly store: Uint8Array;

  constructor(parts: Uint8Array[]) {
    super(parts);
    type Details = { elbo: number; trace: NdArray; pareto_k: number; store: Uint8Array };
    const { details, warnings } = call<{ details: Details; warnings: string[] }>("describe_fit", { fit: visit(parts) });
    this.elbo = details.elbo;
    this.trace = details.trace.values;
    this.paretoK = details.pareto_k;
    this.warnings = warnings;
    this.store = details.store;
  }
}
