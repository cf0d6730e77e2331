/** What crosses into and out of WebAssembly. `rust/values.rs` imports the classes. */
import type { Held } from "../wasm/stanlift.js";
import { argumentError } from "./error.js";
import { Lasting } from "./lasting.js";

export type Kind = "int" | "real" | "complex";

/** Numbers with a shape, last index fastest. A complex number takes two places. It keeps copies of both lists. */
export class NdArray {
  readonly kind: Kind;
  readonly shape: number[];
  readonly values: Float64Array;

  constructor(kind: Kind, shape: ArrayLike<number>, values: ArrayLike<number>) {
    this.kind = kind;
    this.shape = Array.from(shape);
    this.values = new Float64Array(values);
  }
}

/** The fields of a Stan tuple. */
export class Tuple {
  readonly fields: unknown[];

  constructor(fields: Iterable<unknown>) {
    this.fields = Array.from(fields);
  }
}

/** A model or a fit in WebAssembly's memory. The garbage collector frees it, unless `free` does so first. */
export class Handle {
  /** @internal */
  readonly held: Lasting<Held>;

  /** @internal */
  constructor(held: Held) {
    this.held = new Lasting(held, () => {
      throw argumentError("this object was lost when WebAssembly stopped");
    });
  }

  /** @internal */
  lend(): Held {
    return this.held.revive().share();
  }

  free(): void {
    this.held.free();
  }
}

const MAX_NESTING = 100;

/**
 * A deep copy in which every list of numbers is a `Float64Array`, and every table of them an `NdArray`, and so is quick
 * to convert or to post. It keeps the classes above, and has no others.
 */
export function snapshot(value: unknown, nesting = 0): unknown {
  if (nesting > MAX_NESTING) throw argumentError(`a value nests more than ${MAX_NESTING} deep; does it hold itself?`);
  if (typeof value === "bigint") return BigInt.asUintN(64, value) === value ? value : Number(value);
  if (typeof value === "function" || typeof value === "symbol") return typeof value;
  if (typeof value !== "object" || value === null || value instanceof NdArray) return value;
  const copy = (item: unknown): unknown => snapshot(item, nesting + 1);
  if (value instanceof Handle) {
    value.held.require();
    return value;
  }
  if (value instanceof Tuple) return new Tuple(value.fields.map(copy));
  if (value instanceof BigInt64Array || value instanceof BigUint64Array) return Float64Array.from(value, Number);
  if (ArrayBuffer.isView(value)) return new Float64Array(value as Float64Array);
  if (Array.isArray(value))
    return isNumeric(value) ? new Float64Array(value) : (table(value) ?? Array.from(value, copy));
  if (wasArray(value)) return adopted(value);
  const entries = value instanceof Map ? Array.from(value) : Object.entries(value);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined).map(([key, item]) => [key, copy(item)]));
}

/** Whether it is what posting makes of an `NdArray`. No variable of a program's data is text. */
function wasArray(value: object): value is NdArray {
  const { kind, shape, values } = value as Partial<NdArray>;
  return typeof kind === "string" && Array.isArray(shape) && values instanceof Float64Array;
}

/** Equally long rows of numbers as one array, since a million small ones are slow to make and to post. */
function table(rows: unknown[]): NdArray | undefined {
  const isRow = (row: unknown): row is ArrayLike<number> =>
    row instanceof Float64Array || (Array.isArray(row) && isNumeric(row));
  const width = isRow(rows[0]) ? rows[0].length : 0;
  if (width === 0 || rows.findIndex((row) => !isRow(row) || row.length !== width) >= 0) return undefined;
  const values = new Float64Array(rows.length * width);
  for (const [index, row] of rows.entries()) values.set(row as ArrayLike<number>, index * width);
  return adopted({ kind: "real", shape: [rows.length, width], values });
}

/** An `NdArray` that takes over these lists, and copies nothing. */
function adopted({ kind, shape, values }: NdArray): NdArray {
  return Object.assign(Object.create(NdArray.prototype), { kind, shape, values });
}

function isNumeric(items: unknown[]): items is number[] {
  // Unlike `every`, this visits the holes of a sparse array.
  return items.length > 0 && items.findIndex((item) => typeof item !== "number") < 0;
}
