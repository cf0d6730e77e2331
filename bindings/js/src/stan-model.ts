/** The interface of the stanwasm package. */
import * as wasm from "../wasm/stanlift.js";
import { call, Density, derive, toPoint } from "./call.js";
import { argumentError, requireCount } from "./error.js";
import { hosted, MUTED } from "./host.js";
import { enter } from "./instance.js";
import { Lasting } from "./lasting.js";
import { withArrays } from "./tensor.js";
import type { Data } from "./types.js";
import type { Handle } from "./values.js";

type Numbers = ArrayLike<number>;
type Seed = bigint | number;

/** A program bound to its data. Its methods run on the calling thread; columns go with the last index fastest. */
export class StanModel {
  /** The number of unconstrained parameters. */
  readonly n_params: number;
  readonly #model: Handle;
  readonly #flat: Lasting<wasm.Flat>;
  #density: Density | undefined;
  #stepping: { walk: Lasting<wasm.Walk>; steps: { done: number; total: number } } | undefined;

  constructor(code: string, data?: Data) {
    this.#model = call("model", { code, data: withArrays(data) });
    this.#flat = derive(this.#model, (model) => new wasm.Flat(model));
    this.n_params = this.#use((flat) => flat.dim());
  }

  /** The names of the parameters and then the transformed parameters, on the constrained scale. */
  paramNames(): string[] {
    return this.#use((flat) => flat.names(true));
  }

  /** The names of the parameters alone. */
  constrainedParamNames(): string[] {
    return this.#use((flat) => flat.names(false));
  }

  genQuantityNames(): string[] {
    return this.#use((flat) => flat.generatedNames());
  }

  /** `[lp, ...gradient]`, with the Jacobian and the constants. */
  logProbGrad(point: Numbers): Float64Array {
    this.#density ??= new Density(this.#model, { constants: true });
    return this.#density.evaluate(point);
  }

  /** A point within 2 of zero at which the log density and its gradient are finite. */
  randomInit(seed: Seed): Float64Array {
    return this.#walk(undefined, 0, seed, (walk) => walk.position());
  }

  /** A row of `n_params` unconstrained values for each draw, those of warmup first. */
  sample(init: Numbers, warmup: number, draws: number, seed: Seed): Float64Array {
    const total = totalSteps(warmup, draws);
    return this.#walk(toPoint("init", init), warmup, seed, (walk) => walk.run(total));
  }

  /** The same as `sample`, which takes any model. */
  sampleFresh(init: Numbers, warmup: number, draws: number, seed: Seed): Float64Array {
    return this.sample(init, warmup, draws, seed);
  }

  /** Starts the chain that `sample` would run, to be advanced by `stepDraw`. */
  startStepSampling(init: Numbers, warmup: number, draws: number, seed: Seed): void {
    this.finishStepSampling();
    const steps = { done: 0, total: totalSteps(warmup, draws) };
    const [point, word] = [toPoint("init", init).slice(), toSeed(seed)];
    const start = (): wasm.Walk => this.#flat.get().start(point, warmup, word);
    const resume = (): wasm.Walk => {
      const walk = start();
      walk.run(steps.done);
      return walk;
    };
    this.#stepping = { walk: new Lasting(enter(start), () => hosted(MUTED, resume)), steps };
    if (steps.total === 0) this.finishStepSampling();
  }

  /** `[...point, tuning, diverging, stepSize, leapfrogSteps]`. The last draw ends the chain. */
  stepDraw(): Float64Array {
    if (this.#stepping === undefined) throw argumentError("no chain is running; call `startStepSampling` first");
    const { walk, steps } = this.#stepping;
    const draw = enter(() => walk.get().step());
    steps.done += 1;
    if (steps.done === steps.total) this.finishStepSampling();
    return draw;
  }

  finishStepSampling(): void {
    this.#stepping?.walk.free();
    this.#stepping = undefined;
  }

  /** A value for each of `paramNames`. */
  constrainDraw(point: Numbers): Float64Array {
    const numbers = toPoint("point", point);
    return this.#use((flat) => flat.constrain(numbers));
  }

  /** The point with a value for each of `constrainedParamNames`, or of `paramNames`. */
  unconstrainDraw(values: Numbers): Float64Array {
    const numbers = toPoint("values", values);
    return this.#use((flat) => flat.unconstrain(numbers));
  }

  /** A row with a value for each of `genQuantityNames`, for each of `count` rows of `sample`. */
  generatedQuantities(draws: Numbers, count: number, seed: Seed): Float64Array {
    requireCount("nDraws", count, 0);
    const [points, word] = [toPoint("draws", draws), toSeed(seed)];
    return this.#use((flat) => flat.generate(points, count, word));
  }

  /** The WebAssembly module that sampling runs. */
  compileToWasm(): Uint8Array {
    return call("emit", { model: this.#model, format: "wasm" });
  }

  /** Frees its memory and its compiled code now, instead of when it is collected. */
  free(): void {
    this.finishStepSampling();
    this.#density?.free();
    this.#flat.free();
    this.#model.free();
  }

  #use<T>(work: (flat: wasm.Flat) => T): T {
    return enter(() => work(this.#flat.get()));
  }

  #walk<T>(point: Float64Array | undefined, warmup: number, seed: Seed, work: (walk: wasm.Walk) => T): T {
    const word = toSeed(seed);
    const start = (): wasm.Walk => this.#flat.get().start(point, warmup, word);
    const walk = new Lasting(enter(start), start);
    try {
      return enter(() => work(walk.get()));
    } finally {
      walk.free();
    }
  }
}

function totalSteps(warmup: number, draws: number): number {
  requireCount("warmup", warmup, 0);
  requireCount("draws", draws, 0);
  return warmup + draws;
}

function toSeed(seed: Seed): bigint {
  if (typeof seed === "bigint" || Number.isSafeInteger(seed)) return BigInt(seed);
  throw argumentError(`\`seed\` must be a whole number, but is ${String(seed)}`);
}
