/** How WebAssembly reaches its caller during a call. `rust/host.rs` imports the `report` functions. */
import type { Progress } from "./types.js";

/** The caller's side of one call. If a listener throws, the call stops and throws the same. */
export interface Host {
  /** Takes each line of `print`. By default they go to `console.log`. */
  print?: (line: string) => void;
  /** Called before a chain starts and after each of its steps. */
  progress?: (progress: Progress) => void;
  /** Takes each draw after warmup. The arrays are valid only until it returns or calls the package. */
  draw?: (chain: number, statistics: Float64Array, values: Float64Array) => void;
}

/** For work that is done a second time. */
export const MUTED: Host = { print() {} };

let current: { host: Host; thrown: unknown[] } = { host: {}, thrown: [] };

export function hosted<T>(host: Host, work: () => T): T {
  const outer = current;
  const thrown: unknown[] = [];
  current = { host, thrown };
  try {
    const result = work();
    if (thrown.length === 0) return result;
  } catch (error) {
    thrown.push(error);
  } finally {
    current = outer;
  }
  throw thrown[0];
}

/** An exception must not pass through Rust's frames, so it is kept, and the call is told to stop. */
function report(tell: (host: Host) => void): boolean {
  const { host, thrown } = current;
  try {
    if (thrown.length === 0) tell(host);
  } catch (error) {
    thrown.push(error);
  }
  return thrown.length > 0;
}

export function reportPrint(line: string): boolean {
  return report((host) => (host.print ?? console.log)(line));
}

export function reportProgress(chain: number, done: number, warmup: number, total: number): boolean {
  return report((host) => host.progress?.({ chain, done, warmup, total }));
}

export function reportDraw(chain: number, statistics: Float64Array, values: Float64Array): boolean {
  return report((host) => host.draw?.(chain, statistics, values));
}
