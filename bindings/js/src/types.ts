/** The types of the recommended interface. Chains count from 0; lines and columns of a program count from 1. */

/** A stretch of a program. Columns count characters, and the end is just past the last one. */
export interface Place {
  file: string;
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

/** An error or a warning that `check` found. */
export interface Problem extends Place {
  severity: "error" | "warning";
  /** The cause, and what to try. */
  message: string;
  /** The same with the place and its source line, for a fixed-width font. */
  text: string;
}

/** A number, or an array of any depth. Outer indices come first; a tuple is an object with the keys 1, 2, …. */
export type Value =
  number | bigint | boolean | ArrayLike<number | bigint> | Tensor | readonly Value[] | { [slot: number]: Value };

/** Values by name, or the text of a Stan JSON file. */
export type Data = Record<string, Value> | string;

/** A program and its data. */
export interface ModelOptions {
  code: string;
  data?: Data;
  /** The text of each file that the program includes, by its path. */
  includes?: Record<string, string>;
  /** Decides every random number. Without one, a seed is chosen and recorded in the result. */
  seed?: number | bigint;
  /** Takes each line of `print`. By default they go to `console.log`. */
  onPrint?: (line: string) => void;
  /** Stops the work at once, even in an endless loop, and rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface StartOptions {
  /** Initial values of some or all parameters, on the constrained scale. A list has one set for each chain. */
  inits?: Data | Data[];
  /** Without `inits`, parameters start within this distance of zero, on the unconstrained scale. */
  initRadius?: number;
}

export interface SampleOptions extends ModelOptions, StartOptions {
  chains?: number;
  /** The most chains to run at once. The draws do not depend on it. */
  workers?: number;
  warmup?: number;
  draws?: number;
  thin?: number;
  targetAccept?: number;
  maxTreeDepth?: number;
  metric?: "auto" | "diagonal" | "low-rank";
  /** The variables to keep; all by default. */
  variables?: string[];
  /** Called about 30 times a second for each chain, and when it ends. */
  onProgress?: (progress: Progress) => void;
  /** Takes each chain's draws after warmup as they are made, in batches. */
  onDraws?: (batch: Batch) => void;
}

export interface Progress {
  chain: number;
  /** The steps that the chain has made, and will make, warmup included. */
  done: number;
  total: number;
  /** The steps of its warmup. */
  warmup: number;
}

/** Consecutive draws of one chain. */
export interface Batch {
  chain: number;
  /** How many of the chain's draws came before. */
  start: number;
  count: number;
  /** The sampler's columns (`lp__`, `divergent__`, …), then the model's (`theta[1,2]`). */
  columns: readonly string[];
  /** Column `k` of draw `i` is `values[i * columns.length + k]`. */
  values: Float64Array;
}

export interface OptimizeOptions extends ModelOptions, StartOptions {
  /** Whether to find the mode on the unconstrained scale. Stan's default is not to. */
  jacobian?: boolean;
  iterations?: number;
}

export interface LaplaceOptions extends ModelOptions, StartOptions {
  draws?: number;
}

export interface PathfinderOptions extends ModelOptions, StartOptions {
  paths?: number;
  draws?: number;
}

/** The options mean what the command's do. By default the run chooses its own `stepSize` and `steps`. */
export interface SviOptions extends ModelOptions, StartOptions {
  /** By default the program's own, or else `normal`. */
  guide?: "delta" | "normal" | "full-rank" | "low-rank" | "iaf" | "program";
  draws?: number;
  /** The `store` of an earlier run to go on from. Give its `seed` and other options again. */
  resume?: Uint8Array;
  search?: number;
  rank?: number;
  flows?: number;
  hidden?: number;
  /** The number of steps, a resumed run's included. */
  steps?: number;
  stepSize?: number;
  particles?: number;
  /** The rows in a minibatch, by the name of one size in the data: `{ N: 128 }`. */
  batch?: Record<string, number>;
  anneal?: number;
  annealFrom?: number;
  beta1?: number;
  beta2?: number;
  decay?: number;
  weightDecay?: number;
  clip?: number;
  /** Called about 30 times a second. Without `steps`, the `total` is 0. */
  onProgress?: (progress: Progress) => void;
}

/** Draws from a fitted guide. */
export interface SviFit extends Fit {
  /** The evidence lower bound at the end, and its estimate at each step. */
  readonly elbo: number;
  readonly trace: Float64Array;
  /** Above 0.7, the guide may be far from the posterior. */
  readonly paretoK: number;
  /** Reasons to distrust the run or its draws. */
  readonly warnings: readonly string[];
  /** The guide and the optimiser's state, as a safetensors file. */
  readonly store: Uint8Array;
}

/** Numbers with a shape. The last index runs fastest. */
export interface Tensor {
  shape: number[];
  values: Float64Array;
}

export interface Variable {
  name: string;
  /** Empty for a scalar. */
  shape: number[];
}

/** Draws on the constrained scale. It holds only JavaScript memory, so there is nothing to free. */
export interface Fit {
  readonly seed: bigint;
  readonly chains: number;
  /** The number of draws in each chain. */
  readonly draws: number;
  /** The parameters, transformed parameters and generated quantities. */
  readonly variables: readonly Variable[];
  /** The algorithm's columns (`lp__`, `divergent__`, …), then the model's (`theta[1,2]`). */
  readonly columns: readonly string[];
  /** A variable or a column, with the shape `[chains, draws, ...its own]`. */
  get(name: string): Tensor;
  summary(): Summary;
  /** The text of a Stan CSV file for each chain. */
  toCsv(): string[];
}

export interface Summary {
  rows: SummaryRow[];
  /** Reasons to distrust the fit, the gravest first. */
  warnings: string[];
  /** The table and the warnings, for a fixed-width font. */
  text: string;
}

/** What cannot be computed is NaN. */
export interface SummaryRow {
  name: string;
  mean: number;
  mcse: number;
  sd: number;
  q5: number;
  median: number;
  q95: number;
  essBulk: number;
  essTail: number;
  rHat: number;
}

/** The IR of the gradient after `lower`, or after a pass. */
export interface Stage {
  name: string;
  ir: string;
}
