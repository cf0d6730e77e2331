/**
 * This thread's instance of the compiler.
 *
 * A trap or a full stack abandons Rust's frames midway, after which nothing in its memory can be trusted. So the
 * instance is replaced, and `Lasting` objects are made again in the new one.
 */
import { initSync, __wbg_reset_state as replaceInstance } from "../wasm/stanlift.js";
import { argumentError, StanError } from "./error.js";
import { type Host, hosted } from "./host.js";
import { loseAll } from "./lasting.js";

const TOO_DEEP =
  "function calls or expressions nest too deeply for the JavaScript engine's stack; is a recursion endless?";

let compiled: WebAssembly.Module | undefined;
let depth = 0;

export function start(module: WebAssembly.Module): void {
  initSync({ module });
  compiled ??= module;
}

export function compiledModule(): WebAssembly.Module | undefined {
  return compiled;
}

/** Does some work in WebAssembly. */
export function enter<T>(work: () => T, host: Host = {}): T {
  if (compiled === undefined) throw argumentError("stanlift is not loaded yet; `await init()` first");
  return hosted(host, () => guarded(work));
}

let wreck: StanError | undefined;

function guarded<T>(work: () => T): T {
  depth += 1;
  try {
    return work();
  } catch (error) {
    if (error instanceof StanError) throw error;
    wreck = describe(error);
    throw wreck;
  } finally {
    depth -= 1;
    // A listener may call the package, and the frames below it need their instance until they return.
    if (depth === 0 && wreck !== undefined) {
      wreck = undefined;
      loseAll();
      replaceInstance();
    }
  }
}

function describe(cause: unknown): StanError {
  // Firefox calls a full stack "too much recursion". Rust's own stack ends at address zero.
  const isDeep = /call stack|recursion|out of bounds/i.test(String(cause));
  const message = isDeep ? TOO_DEEP : `WebAssembly stopped (${String(cause)}); it may have run out of memory`;
  return new StanError({ kind: "run", message }, { cause });
}
