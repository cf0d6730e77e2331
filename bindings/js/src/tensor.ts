/** Data in flat arrays. */
import { argumentError } from "./error.js";
import type { Data, Tensor } from "./types.js";

/** The same data, with nested lists for each `Tensor`. */
export function unflatten(data: Data | undefined): unknown {
  if (typeof data !== "object" || data === null || Object.getPrototypeOf(data) !== Object.prototype) return data;
  const entries = Object.entries(data).map(([name, value]) => [name, isTensor(value) ? nested(name, value) : value]);
  return Object.fromEntries(entries);
}

function isTensor(value: unknown): value is Tensor {
  return Array.isArray((value as Tensor | undefined)?.shape) && (value as Tensor).values?.length >= 0;
}

function nested(name: string, { shape, values }: Tensor): unknown {
  const count = shape.reduce((product, size) => product * size, 1);
  if (count !== values.length) {
    throw argumentError(`\`${name}\` has ${values.length} values, but its shape [${shape}] holds ${count}`);
  }
  const split = (part: Float64Array, [size, ...inner]: number[]): unknown => {
    if (inner.length === 0) return size === undefined ? part[0] : part;
    const width = part.length / size;
    return Array.from({ length: size }, (_, row) => split(part.slice(row * width, (row + 1) * width), inner));
  };
  return split(values, shape);
}
