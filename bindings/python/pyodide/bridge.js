// What `_pyodide.py` needs of `stanlift/core`, in the forms that are simplest to use from Python.
import { call, Density, initSync, NdArray, StanError, Tuple, version } from "./build/package/dist/core.js";

export { NdArray, Tuple, version };

const TICK_MS = 100;
const CLASSES = [
  [Uint8Array, "bytes"],
  [Float64Array, "numbers"],
  [NdArray, "array"],
  [Array, "list"],
  [Tuple, "tuple"],
];

export function start(module) {
  initSync({ module });
}

export function classify(value) {
  if (value === null || value === undefined) return "null";
  if (Object.getPrototypeOf(value) === Object.prototype) return "record";
  return CLASSES.find(([type]) => value instanceof type)?.[1] ?? "plain";
}

/** Gives an error of the core as a value. One that a listener raised goes on, and reaches Python as itself. */
function attempt(work) {
  try {
    return { failed: false, value: work() };
  } catch (error) {
    if (!(error instanceof StanError)) throw error;
    const { kind, message, file, line, column, fit } = error;
    return { failed: true, value: { kind, message, file, line, column, fit } };
  }
}

export function run(method, named, print, show) {
  const latest = new Map();
  let due = performance.now() + TICK_MS;
  const progress = (step) => {
    latest.set(step.chain, step);
    if (performance.now() < due) return;
    for (const { chain, done, warmup, total } of latest.values()) show(chain, done, warmup, total);
    due = performance.now() + TICK_MS;
  };
  return attempt(() => call(method, named, { print, progress }));
}

export function density(model, jacobian, constants) {
  return attempt(() => new Density(model, { jacobian, constants }));
}

export function evaluate(density, point, print) {
  return attempt(() => density.evaluate(point, { print }));
}
