/** Workers that stay warm from one job to the next. */
import { StanError } from "./error.js";
import type { Event, Job, Outcome } from "./jobs.js";
import { load } from "./load.js";
import { cores, spawn, type Thread } from "./threads.js";

/** More than there are cores, so that a quick job need not wait for a long fit. */
const capacity = (): number => Math.max(8, 2 * cores());

interface Task {
  job: Job;
  onEvent(event: Event): void;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const waiting = new Set<Task>();
const workers = new Set<PooledWorker>();

class PooledWorker {
  task: Task | undefined;
  readonly #module: WebAssembly.Module;
  readonly #thread: Thread;

  constructor(module: WebAssembly.Module) {
    this.#module = module;
    this.#thread = spawn({
      message: (message) => this.#receive(message),
      error: (cause) =>
        this.kill(new StanError({ kind: "run", message: `a worker failed: ${cause.message}` }, { cause })),
    });
    this.#thread.post(module);
    workers.add(this);
  }

  begin(task: Task): void {
    this.task = task;
    this.#thread.hold(true);
    this.#thread.post(task.job);
  }

  /** Nothing else can stop a thread that is in a loop. */
  kill(reason: unknown): void {
    workers.delete(this);
    this.#thread.terminate();
    this.#finish()?.reject(reason);
  }

  #receive(message: Event | Outcome): void {
    try {
      if (message.type === "result") this.#finish()?.resolve(message.result);
      else if (message.type === "error") this.#finish()?.reject(new StanError(message.error));
      else this.task?.onEvent(message);
    } catch (error) {
      this.kill(error);
    }
  }

  #finish(): Task | undefined {
    const { task } = this;
    this.task = undefined;
    this.#thread.hold(false);
    queueMicrotask(() => dispatch(this.#module));
    return task;
  }
}

function dispatch(module: WebAssembly.Module): void {
  for (const task of waiting) {
    const idle = Array.from(workers).find((worker) => worker.task === undefined);
    if (idle === undefined && workers.size >= capacity()) return;
    waiting.delete(task);
    try {
      (idle ?? new PooledWorker(module)).begin(task);
    } catch (error) {
      task.reject(error);
    }
  }
}

function cancel(task: Task, reason: unknown): void {
  if (waiting.delete(task)) task.reject(reason);
  for (const worker of workers) if (worker.task === task) worker.kill(reason);
}

/** Runs jobs side by side. The first to fail stops the others, and so does `signal`. */
export async function runAll(jobs: Job[], onEvent: (event: Event) => void, signal?: AbortSignal): Promise<unknown[]> {
  const module = await load();
  signal?.throwIfAborted();
  const tasks: Task[] = [];
  const results = jobs.map((job) => new Promise((resolve, reject) => tasks.push({ job, onEvent, resolve, reject })));
  const stop = (): void => {
    for (const task of tasks) cancel(task, signal?.reason);
  };
  signal?.addEventListener("abort", stop);
  for (const task of tasks) waiting.add(task);
  dispatch(module);
  try {
    return await Promise.all(results);
  } finally {
    signal?.removeEventListener("abort", stop);
    stop();
  }
}
