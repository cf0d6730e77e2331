/** The script of a worker. */
import { call, displayNames, using } from "./call.js";
import { StanError } from "./error.js";
import { type Host, MUTED } from "./host.js";
import { start } from "./instance.js";
import type { Event, Job, Outcome, Request } from "./jobs.js";
import type { Progress } from "./types.js";
import { Handle } from "./values.js";

const REPORT_INTERVAL_MS = 30;
/** An endless loop that prints would otherwise keep the page too busy to stop it. */
const MAX_LINES = 10_000;

const port = (
  "postMessage" in globalThis ? globalThis : process.getBuiltinModule("node:worker_threads").parentPort
) as Pick<MessagePort, "onmessage" | "postMessage">;

function post(message: Event | Outcome, ...transfer: ArrayBufferLike[]): void {
  port.postMessage(message, transfer as ArrayBuffer[]);
}

port.onmessage = ({ data }: MessageEvent<Request>) => {
  if (data instanceof WebAssembly.Module) return start(data);
  try {
    const result = run(data);
    post({ type: "result", result }, ...(result instanceof Uint8Array ? [result.buffer] : []));
  } catch (error) {
    if (!(error instanceof StanError)) throw error;
    const { kind, message, file, line, column, fit } = error;
    fit?.free();
    post({ type: "error", error: { kind, message, file, line, column } });
  }
};

function run(job: Job): unknown {
  const reporter = new Reporter(job);
  return using(call<Handle>("model", job.model, job.isRepeat ? MUTED : reporter), (model) => {
    const { variables } = job.options;
    if (job.wantsDraws) post({ type: "columns", columns: displayNames(call("columns", { model, variables })) });
    const result = call(job.method, { ...job.options, model }, reporter);
    return result instanceof Handle ? using(result, (fit) => call("to_bytes", { fit })) : result;
  });
}

/** Passes on a job's events, at a rate that a page can follow. */
class Reporter implements Host {
  readonly #job: Job;
  #lines = 0;
  #due = 0;
  /** The present chain's draws that were posted, and those that wait. */
  #start = 0;
  #count = 0;
  #values = new Float64Array(1024);
  #length = 0;

  constructor(job: Job) {
    this.#job = job;
  }

  print = (line: string): void => {
    this.#lines += 1;
    if (this.#lines <= MAX_LINES) post({ type: "print", line });
    if (this.#lines === MAX_LINES + 1) post({ type: "print", line: `(only ${MAX_LINES} lines are shown)` });
  };

  draw(_chain: number, statistics: Float64Array, values: Float64Array): void {
    if (!this.#job.wantsDraws) return;
    const end = this.#length + statistics.length + values.length;
    if (end > this.#values.length) {
      const full = this.#values;
      this.#values = new Float64Array(2 * end);
      this.#values.set(full);
    }
    this.#values.set(statistics, this.#length);
    this.#values.set(values, end - values.length);
    this.#length = end;
    this.#count += 1;
  }

  progress(progress: Progress): void {
    const { wantsDraws, wantsProgress } = this.#job;
    if (!wantsDraws && !wantsProgress) return;
    const [now, isLast] = [performance.now(), progress.done === progress.total];
    if (now < this.#due && !isLast) return;
    this.#due = now + REPORT_INTERVAL_MS;
    if (this.#count > 0) {
      const values = this.#values.slice(0, this.#length);
      const batch = { chain: progress.chain, start: this.#start, count: this.#count, values };
      post({ type: "draws", batch }, values.buffer);
    }
    this.#start = isLast ? 0 : this.#start + this.#count;
    this.#count = this.#length = 0;
    if (wantsProgress) post({ type: "progress", progress });
  }
}
