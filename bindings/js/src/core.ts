/** `stanlift/core`: everything that the package can do, synchronously and on the calling thread. */
export { call, Density, version } from "./call.js";
export { type ErrorKind, StanError } from "./error.js";
export type { Host } from "./host.js";
export { type InitOptions, init, init as default, initSync } from "./load.js";
export { Handle, type Kind, NdArray, Tuple } from "./values.js";
