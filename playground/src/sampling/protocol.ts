/** The messages between the page and the worker that holds the fit. */

import { type Batch, type ModelOptions, type Progress, type SampleOptions, StanError, type Summary } from "stanlift";
import type { Source } from "../examples";

export type Settings = Pick<SampleOptions, "chains" | "warmup" | "draws" | "seed" | "targetAccept" | "maxTreeDepth">;

export type Request =
  { kind: "sample"; source: Source; settings: Settings; summarise: boolean } | { kind: "zip"; name: string };

export interface Failure {
  message: string;
  /** The line of the program that is at fault. */
  line?: number;
}

export type Report =
  | { kind: "progress"; progress: Progress }
  | { kind: "draws"; batch: Batch }
  | { kind: "printed"; line: string }
  | { kind: "sampled" }
  | { kind: "summary"; summary: Summary; seed: bigint; chains: number; milliseconds: number }
  | { kind: "zip"; file: File }
  | { kind: "failed"; failure: Failure };

/** Each request gets any number of reports, and then `done`. */
export type Reply = Report | { kind: "done" };

/** What can be said of anything thrown. A copied error would lose its line. */
export function describe(error: unknown): Failure {
  if (!(error instanceof Error)) return { message: String(error) };
  return { message: error.message, line: error instanceof StanError ? error.line : undefined };
}

/** An empty editor stands for no data. */
export const modelOf = ({ code, data }: Source): ModelOptions => ({ code, data: /\S/.test(data) ? data : {} });
