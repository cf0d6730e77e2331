/** What the workers are asked, and what they say. */
import type { ErrorDescription } from "./error.js";
import type { Batch, Progress } from "./types.js";

/** Binds a model, and runs a method of `stanlift/core` on it. */
export interface Job {
  model: Record<string, unknown>;
  method: string;
  options: Record<string, unknown>;
  /** Whether another worker already reports what `transformed data` prints. */
  isRepeat?: boolean;
  wantsProgress?: boolean;
  wantsDraws?: boolean;
}

/** A worker gets the compiler first, and then one job at a time. */
export type Request = WebAssembly.Module | Job;

export type Event =
  | { type: "print"; line: string }
  | { type: "progress"; progress: Progress }
  | { type: "columns"; columns: string[] }
  | { type: "draws"; batch: Omit<Batch, "columns"> };

/** The last word on a job. A fit comes as its bytes. */
export type Outcome = { type: "result"; result: unknown } | { type: "error"; error: ErrorDescription };
