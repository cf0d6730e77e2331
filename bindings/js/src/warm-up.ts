/** An engine compiles each function of the compiler when it is first called, and optimises it only once it is hot. */
import { compiledModule } from "./instance.js";
import { type InitOptions, load } from "./load.js";
import { StanModel } from "./stan-model.js";

const x = Array.from({ length: 12 }, (_, n) => Math.sin(n));

/** A small model that takes the usual paths. */
export const REHEARSAL = {
  code: `
    data { int<lower=0> N; vector[N] x; array[N] real y; vector<lower=0>[N] w; }
    parameters { real a; real<lower=0> s; vector[N] u; }
    transformed parameters { vector[N] m = a * x + s * u; }
    model { a ~ normal(0, 2); s ~ cauchy(0, 1); u ~ std_normal(); y ~ normal(m, w); }`,
  data: { N: x.length, x, y: x.map((it, n) => it + Math.cos(3 * n)), w: x.map((it) => 2 + it) },
};

/** Loads the WebAssembly, from the package unless another source is given, and warms it up with a small fit. */
export async function init(options?: InitOptions): Promise<void> {
  const isCold = !compiledModule();
  await load(options);
  if (!isCold) return;
  const model = new StanModel(REHEARSAL.code, REHEARSAL.data);
  model.sample(model.randomInit(1), 500, 500, 1);
  model.free();
}
