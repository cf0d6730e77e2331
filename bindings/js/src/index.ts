/** `stanlift`: all of Stan in a browser or in Node. */
export { check, explain, laplace, optimize, pathfinder, preload, sample, stages, svi } from "./algorithms.js";
export { version } from "./call.js";
export { type ErrorKind, StanError } from "./error.js";
export { type InitOptions, initSync } from "./load.js";
export { StanModel } from "./stan-model.js";
export type * from "./types.js";
export { init, init as default } from "./warm-up.js";
