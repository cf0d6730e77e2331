/** The recommended interface, which does its work in workers. */
import { call } from "./call.js";
import { argumentError, requireCount } from "./error.js";
import { StoredFit, StoredSviFit } from "./fit.js";
import type { Event, Job } from "./jobs.js";
import { init } from "./load.js";
import { runAll } from "./pool.js";
import { withArrays } from "./tensor.js";
import { cores } from "./threads.js";
import type * as types from "./types.js";
import { snapshot } from "./values.js";
import { REHEARSAL } from "./warm-up.js";

const DEFAULT_CHAINS = 4;
/** The sampler's own limit, which is needed here before the chains are dealt out. */
const MOST_CHAINS = 10_000;

/** The program's error, or else its warnings. It runs on the calling thread. */
export async function check(code: string, includes?: Record<string, string>): Promise<types.Problem[]> {
  await init();
  type Found = Omit<types.Problem, "endLine" | "endColumn"> & { end_line: number; end_column: number };
  const problems = call<Found[]>("problems", { code, includes });
  return problems.map(({ end_line, end_column, ...rest }) => ({ ...rest, endLine: end_line, endColumn: end_column }));
}

/** Samples the posterior with NUTS. Workers stay warm, so calling again with new data is the fast way to refit. */
export async function sample(options: types.SampleOptions): Promise<types.Fit> {
  const { workers = cores(), onProgress, onDraws, ...rest } = options;
  const { chains = DEFAULT_CHAINS, signal } = options;
  requireCount("chains", chains, 1, MOST_CHAINS);
  requireCount("workers", workers, 1);
  const whole = { ...job("sample", { ...rest, chains }), wantsProgress: !!onProgress, wantsDraws: !!onDraws };
  const count = Math.min(workers, chains, cores() * DEFAULT_CHAINS);
  const parts = Array.from({ length: count }, (_, worker): Job => {
    const own = Array.from({ length: Math.ceil((chains - worker) / count) }, (_, turn) => worker + turn * count);
    return { ...whole, options: { ...whole.options, only_chains: own }, isRepeat: worker > 0 };
  });
  let columns: string[] = [];
  const listen = (event: Event): void => {
    if (event.type === "columns") columns = event.columns;
    else if (event.type === "draws") onDraws?.({ ...event.batch, columns });
    else passOn(event, options);
  };
  return new StoredFit((await runAll(parts, listen, signal)) as Uint8Array[]);
}

/** Finds a mode by L-BFGS, and gives it as a fit of one draw. */
export function optimize(options: types.OptimizeOptions): Promise<types.Fit> {
  return fit("optimize", { ...options, once: true });
}

/** Draws from the normal distribution that has the posterior's curvature at its mode. */
export function laplace(options: types.LaplaceOptions): Promise<types.Fit> {
  return fit("laplace", options);
}

/** Draws from an approximation to the posterior by multi-path Pathfinder. */
export function pathfinder(options: types.PathfinderOptions): Promise<types.Fit> {
  return fit("pathfinder", options);
}

/** Fits a guide by stochastic variational inference, and draws from it. */
export async function svi(options: types.SviOptions): Promise<types.SviFit> {
  const { resume, onProgress, ...rest } = options;
  const plain = job("svi", rest);
  const whole = { ...plain, options: { ...plain.options, resume: resume?.slice() }, wantsProgress: !!onProgress };
  return new StoredSviFit((await runAll([whole], (event) => passOn(event, options), options.signal)) as Uint8Array[]);
}

/** The IR of the gradient as it was lowered, and after each pass. */
export async function stages(options: types.ModelOptions): Promise<types.Stage[]> {
  const text = (await run("emit", { ...options, after: "all" })) as string;
  return text
    .split(/^\/\/ after /m)
    .slice(1)
    .map((stage) => ({ name: stage.slice(0, stage.indexOf("\n")), ir: stage.slice(stage.indexOf("\n") + 1) }));
}

/** What the compiler made of each line, for a fixed-width font. */
export async function explain(options: types.ModelOptions): Promise<string> {
  return (await run("explain", options)) as string;
}

/** Starts workers and has each fit a small model, so that the first real fit is as quick as the later ones. */
export async function preload(workers = Math.min(cores(), DEFAULT_CHAINS)): Promise<void> {
  requireCount("workers", workers, 1);
  await sample({ ...REHEARSAL, chains: workers, workers, seed: 1 });
}

async function fit(method: string, options: types.ModelOptions & { once?: boolean }): Promise<types.Fit> {
  return new StoredFit([(await run(method, options)) as Uint8Array]);
}

async function run(method: string, options: types.ModelOptions & { after?: string }): Promise<unknown> {
  const [result] = await runAll([job(method, options)], (event) => passOn(event, options), options.signal);
  return result;
}

function passOn(event: Event, { onPrint = console.log, onProgress }: Partial<types.SampleOptions>): void {
  if (event.type === "print") onPrint(event.line);
  else if (event.type === "progress") onProgress?.(event.progress);
}

/** Whatever is not about the model goes to the method, which refuses an option that it does not know. */
function job(method: string, options: types.ModelOptions & types.StartOptions & { chains?: number }): Job {
  const { code, data, includes, seed = randomSeed(), inits, initRadius, onPrint: _, signal: __, ...own } = options;
  if (inits !== undefined && initRadius !== undefined) throw argumentError("give `inits` or `initRadius`, not both");
  const renamed = Object.entries(own).map(([name, value]) => [name.replace(/[A-Z]/g, "_$&").toLowerCase(), value]);
  const init = (Array.isArray(inits) ? inits.map(withArrays) : withArrays(inits)) ?? initRadius;
  const named = {
    model: { code, data: withArrays(data), includes, seed },
    options: { init, ...Object.fromEntries(renamed) },
  };
  return { method, ...(snapshot(named) as Pick<Job, "model" | "options">) };
}

/** Readers of Stan CSV take a seed of 31 bits. */
function randomSeed(): number {
  return Math.floor(Math.random() * 2 ** 31);
}
