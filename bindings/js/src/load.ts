/** Finds and compiles the package's WebAssembly. */
import { compiledModule, start } from "./instance.js";

export type Source = string | URL | Request | Response | BufferSource | WebAssembly.Module;
export type InitOptions = Source | Promise<Source> | { module_or_path?: Source | Promise<Source> };

let loading: Promise<WebAssembly.Module> | undefined;

/** Loads the WebAssembly, from the package unless another source is given. Later calls do nothing. */
export async function init(options?: InitOptions): Promise<void> {
  await load(options);
}

/** As `init`, from bytes or a compiled module that is at hand. */
export function initSync({ module }: { module: BufferSource | WebAssembly.Module }): void {
  if (!compiledModule()) start(module instanceof WebAssembly.Module ? module : new WebAssembly.Module(module));
}

export async function load(options?: InitOptions): Promise<WebAssembly.Module> {
  const loaded = compiledModule();
  if (loaded) return loaded;
  const isRecord = options?.constructor === Object;
  const source = (isRecord ? (options as { module_or_path?: Source }).module_or_path : options) as Source | undefined;
  loading ??= compile(source ?? new URL("./stanlift.wasm", import.meta.url));
  try {
    const module = await loading;
    start(module);
    return module;
  } finally {
    loading = undefined;
  }
}

async function compile(pending: Source | Promise<Source>): Promise<WebAssembly.Module> {
  const source = await pending;
  if (source instanceof WebAssembly.Module) return source;
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source)) return WebAssembly.compile(source as BufferSource);
  if (source instanceof URL && source.protocol === "file:") {
    return WebAssembly.compile(await process.getBuiltinModule("node:fs/promises").readFile(source));
  }
  const response = source instanceof Response ? source : await fetch(source);
  if (!response.ok) throw new Error(`could not load ${response.url}: status ${response.status}`);
  // Unlike streaming, this takes any MIME type; engines compile each function only when it is first called.
  return WebAssembly.compile(await response.arrayBuffer());
}
