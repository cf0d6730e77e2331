/** Web Workers, or Node's threads. `getBuiltinModule` keeps Node's modules out of a bundler's sight. */
import type { Event, Outcome, Request } from "./jobs.js";

export interface Thread {
  post(request: Request): void;
  /** Whether it keeps the process alive. */
  hold(isHeld: boolean): void;
  terminate(): void;
}

export interface Listener {
  message(message: Event | Outcome): void;
  error(error: Error): void;
}

const isWeb = typeof Worker !== "undefined";

export function cores(): number {
  return isWeb ? navigator.hardwareConcurrency : process.getBuiltinModule("node:os").availableParallelism();
}

export function spawn(listener: Listener): Thread {
  return isWeb ? spawnWeb(listener) : spawnNode(listener);
}

function spawnWeb({ message, error }: Listener): Thread {
  const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  worker.onmessage = (event) => message(event.data);
  worker.onerror = (event) => error(new Error(event.message ?? "its script could not be loaded"));
  return { post: (request) => worker.postMessage(request), hold() {}, terminate: () => worker.terminate() };
}

function spawnNode({ message, error }: Listener): Thread {
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  const { URL } = process.getBuiltinModule("node:url");
  const here = import.meta.url;
  // A thread would inherit flags such as `--input-type`, which it cannot start with.
  const worker = new Worker(new URL("./worker.js", here), { execArgv: [], resourceLimits: { stackSizeMb: 64 } });
  worker.on("message", message).on("error", error);
  return {
    post: (request) => worker.postMessage(request),
    hold: (isHeld) => (isHeld ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
}
