import assert from "node:assert/strict";
import { test } from "node:test";
import init, { StanModel } from "stanlift";
import { assertNear } from "./near.js";
import { GAMMA, mean, SCHOOLS } from "./programs.js";

await init();
const schools = () => new StanModel(SCHOOLS.code, JSON.stringify(SCHOOLS.data));

test("sample gives rows of unconstrained draws, warmup first", () => {
  const model = schools();
  const start = model.randomInit(42n);
  assert.ok(start.every((x) => Math.abs(x) <= 2));
  const draws = model.sample(start, 1000, 1000, 42n);
  assert.equal(draws.length, 2000 * model.n_params);
  assertNear(mean(draws.filter((_, k) => k >= 10_000 && k % 10 === 0)), 4.4, 0.5);
  assert.deepEqual(model.sampleFresh(start, 1000, 1000, 42n), draws);
  assert.notDeepEqual(model.sample(start, 1000, 1000, 43n), draws);
});

test("logProbGrad keeps the constants and the Jacobian", () => {
  const x = Math.exp(0.3);
  assertNear(new StanModel(GAMMA, "{}").logProbGrad([0.3]), [Math.log(4) + 0.9 - 2 * x, 3 - 2 * x]);
});

test("columns go with the last index fastest", () => {
  const model = new StanModel(`
    parameters { array[2] vector<lower=0>[2] v; }
    transformed parameters { real t = v[1, 2]; }
    generated quantities { matrix[2, 2] m = [[1, 2], [3, t]]; }`);
  assert.deepEqual(model.paramNames(), ["v[1,1]", "v[1,2]", "v[2,1]", "v[2,2]", "t"]);
  assert.deepEqual(model.genQuantityNames(), ["m[1,1]", "m[1,2]", "m[2,1]", "m[2,2]"]);
  const point = [5, 6, 7, 8].map(Math.log);
  assertNear(model.constrainDraw(point), [5, 6, 7, 8, 6]);
  assertNear(model.unconstrainDraw([5, 6, 7, 8, 6]), point);
  assertNear(model.unconstrainDraw([5, 6, 7, 8]), point);
  assertNear(model.generatedQuantities([...point, 0, 0, 0, 0], 2, 1n), [1, 2, 3, 6, 1, 2, 3, 1]);
});

test("steps are the draws of sample, with their statistics", () => {
  const model = schools();
  const start = new Float64Array(10);
  const draws = model.sample(start, 20, 5, 7n);
  model.startStepSampling(start, 20, 5, 7n);
  for (let step = 0; step < 25; step++) {
    const draw = model.stepDraw();
    assert.deepEqual(draw.slice(0, 10), draws.slice(10 * step, 10 * step + 10));
    const [tuning, , stepSize, leapfrogSteps] = draw.slice(10);
    assert.ok(tuning === Number(step < 20) && stepSize > 0 && leapfrogSteps >= 1);
  }
  assert.throws(() => model.stepDraw(), /no chain is running/);
  model.finishStepSampling();
});

test("branches, recursion and adaptive solvers need no other call", () => {
  const model = new StanModel(`
    functions {
      real power(real x, int n) { return n == 0 ? 1 : x * power(x, n - 1); }
      vector decay(real t, vector y, real k) { return -k * y; }
    }
    parameters { real k; }
    model { target += k > 0 ? ode_rk45_tol(decay, [1]', 0, {2}, 1e-10, 1e-10, 1000, k)[1, 1] : power(k, 50); }`);
  assertNear(model.logProbGrad([0.5]), [Math.exp(-1), -2 * Math.exp(-1)], 1e-8);
  assertNear(model.logProbGrad([-1]), [1, -50]);
});

test("transforms of any length and special functions have their values", () => {
  const model = new StanModel(`generated quantities {
    real odd = get_imag(fft(to_complex([1, 2, 3]', 0))[2]);
    real even = get_real(inv_fft(to_complex([1, 2, 3, 5]', 0))[2]);
    real series = hypergeometric_2F1(1, 1, 2, -9);
  }`);
  assertNear(model.generatedQuantities([], 1, 1n), [Math.sqrt(0.75), -0.5, Math.log(10) / 9]);
});

test("compileToWasm gives a module with the documented imports and export", () => {
  const module = new WebAssembly.Module(new StanModel(GAMMA).compileToWasm());
  const imports = WebAssembly.Module.imports(module).map((it) => `${it.module}.${it.name}`);
  assert.deepEqual(imports, ["env.memory", "env.serve", "env.map", "math.exp"]);
  assert.deepEqual(WebAssembly.Module.exports(module), [{ name: "enter", kind: "function" }]);
});

test("bad input is an error with its cause and place", () => {
  assert.throws(() => new StanModel("model {\n  y ~ normal(0, 1);\n}"), { kind: "program", line: 2, column: 3 });
  assert.throws(() => new StanModel(SCHOOLS.code, '{"J": 8}'), { kind: "data", line: 2 });
  const model = schools();
  const start = new Float64Array(10);
  assert.throws(() => model.logProbGrad([1]), /has 1 numbers, but the model needs 10/);
  assert.throws(() => model.sample(start, -1, 10, 1n), /`warmup` must be a whole number/);
  assert.throws(() => model.sample(start, 10, 10, 0.5), /`seed` must be a whole number/);
  assert.throws(() => model.sample(start, 0, 2e9, 1n), /do not fit in memory/);
  assert.throws(() => model.generatedQuantities(start, 2, 1n), /needs 20/);
  model.free();
  assert.throws(() => model.logProbGrad(start), /freed/);
  assert.throws(() => model.paramNames(), /freed/);
});
