/** Data in flat arrays. */
import { argumentError } from "./error.js";
import type { Data, Tensor } from "./types.js";
import { NdArray } from "./values.js";

/** The same data, with an `NdArray` for each `Tensor`. */
export function withArrays(data: Data | undefined): unknown {
  if (typeof data !== "object" || data === null || Object.getPrototypeOf(data) !== Object.prototype) return data;
  const entries = Object.entries(data).map(([name, value]) => [name, isTensor(value) ? toArray(name, value) : value]);
  return Object.fromEntries(entries);
}

function isTensor(value: unknown): value is Tensor {
  return (
    !(value instanceof NdArray) &&
    Array.isArray((value as Tensor | undefined)?.shape) &&
    (value as Tensor).values?.length >= 0
  );
}

function toArray(name: string, { shape, values }: Tensor): NdArray {
  const count = shape.reduce((product, size) => product * size, 1);
  if (count !== values.length) {
    throw argumentError(`\`${name}\` has ${values.length} values, but its shape [${shape}] holds ${count}`);
  }
  return new NdArray("real", shape, values);
}
