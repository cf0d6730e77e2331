/// <reference lib="esnext.disposable" preserve="true" />
/** The interface that `bindings/shared` defines, on the calling thread. */
import * as wasm from "../wasm/stanlift.js";
import { argumentError } from "./error.js";
import { type Host, hosted, MUTED } from "./host.js";
import { enter } from "./instance.js";
import { Lasting } from "./lasting.js";
import { Handle, snapshot } from "./values.js";

/** Runs a method on named arguments. */
export function call<T = unknown>(method: string, named: Record<string, unknown>, host?: Host): T {
  const { bytes, resume, ...others } = named;
  const copy = snapshot(others) as Record<string, unknown>;
  if (bytes !== undefined) copy.bytes = bytes;
  if (resume !== undefined) copy.resume = resume instanceof Uint8Array ? resume : snapshot(resume);
  const result = enter(() => wasm.call(method, copy), host);
  // A method's result depends only on its arguments.
  if (result instanceof Handle) result.held.remake = () => hosted(MUTED, () => wasm.call(method, copy)).held.get();
  return result;
}

/** Lends out the result of a method, and then frees it. */
export function using<T>(handle: Handle, work: (handle: Handle) => T): T {
  try {
    return work(handle);
  } finally {
    handle.free();
  }
}

/** Makes an object of a model, now and whenever it is lost. */
export function derive<T extends { free(): void }>(model: Handle, make: (model: wasm.Held) => T): Lasting<T> {
  if (!(model instanceof Handle)) throw argumentError("`model` must be a model");
  return new Lasting(
    enter(() => make(model.held.get())),
    () => make(model.held.revive()),
  );
}

export function toPoint(name: string, numbers: ArrayLike<number>): Float64Array {
  const point = numbers instanceof Float64Array ? numbers : snapshot(numbers);
  if (point instanceof Float64Array) return point;
  if (Array.isArray(point) && point.length === 0) return new Float64Array();
  throw argumentError(`\`${name}\` must be a flat array of numbers`);
}

/** Evaluates a model's log density many times, by the call that the sampler makes. */
export class Density {
  readonly #density: Lasting<wasm.Density>;

  constructor(model: Handle, { jacobian = true, constants = false }: { jacobian?: boolean; constants?: boolean } = {}) {
    this.#density = derive(model, (held) => new wasm.Density(held, jacobian, constants));
  }

  /** The log density at `point`, and then its gradient. A benchmark can have them computed several `times`. */
  evaluate(point: ArrayLike<number>, host?: Host, times = 1): Float64Array {
    const numbers = toPoint("point", point);
    return enter(() => this.#density.get().evaluate(numbers, times), host);
  }

  free(): void {
    this.#density.free();
  }
}

export function version(): string {
  return enter(wasm.version);
}

/** Spells columns of Stan CSV as a program would: `theta.1.2` is `theta[1,2]`. */
export function displayNames(columns: string[]): string[] {
  return enter(() => columns.map(wasm.displayName));
}
