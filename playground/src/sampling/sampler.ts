import type { Reply, Report, Request } from "./protocol";

/** The page's end of the worker. It serves one request at a time. */
export class Sampler {
  #worker: Worker | undefined;
  #busy = false;

  get busy(): boolean {
    return this.#busy;
  }

  /** Abandons any request under way. `onDone` is not called for one that is abandoned. */
  request(request: Request, onReport: (report: Report) => void, onDone: () => void): void {
    this.stop();
    this.#busy = true;
    this.#worker ??= new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
    this.#worker.onmessage = ({ data: reply }: MessageEvent<Reply>) => {
      if (reply.kind !== "done") return onReport(reply);
      this.#busy = false;
      onDone();
    };
    this.#worker.onerror = ({ message }) => {
      this.stop();
      onReport({ kind: "failed", failure: { message: message || "The sampler could not be loaded." } });
      onDone();
    };
    this.#worker.postMessage(request);
  }

  /** Ending the worker ends the chains' workers with it, whatever they are doing. */
  stop(): void {
    if (!this.#busy || !this.#worker) return;
    this.#worker.onmessage = null;
    this.#worker.onerror = null;
    this.#worker.terminate();
    this.#worker = undefined;
    this.#busy = false;
  }
}
