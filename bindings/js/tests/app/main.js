import init, { StanModel, sample } from "stanlift";
import { ENDLESS_LOOP, ENDLESS_RECURSION, SCHOOLS } from "./programs.js";

export async function main() {
  await init();
  const model = new StanModel(SCHOOLS.code, JSON.stringify(SCHOOLS.data));
  const draws = model.sample(model.randomInit(42n), 1000, 1000, 42n);

  const { line } = await sample({ code: "model {\n x }" }).catch((error) => error);
  const controller = new AbortController();
  const endless = { code: ENDLESS_LOOP, signal: controller.signal, onPrint: () => controller.abort() };
  const aborted = await sample(endless).catch((error) => error.name);
  const { shape } = (await sample({ ...SCHOOLS, chains: 2, seed: 1 })).get("theta");

  const large = largeModelWorks();
  return { rows: draws.length / model.n_params, shape, line, aborted, large, recovered: recovers(model) };
}

/** A chain of statements with no loop to roll up, on the main thread. */
function largeModelWorks() {
  const steps = Array.from({ length: 4000 }, (_, k) => 1 + k / 4096);
  const statements = steps.map((step) => `y = sin(y) + x / ${step.toFixed(12)};`).join("\n");
  const model = new StanModel(`parameters { real x; } model { real y = 0; ${statements} target += y; }`);
  const expected = steps.reduce((y, step) => Math.sin(y) + 0.5 / step, 0);
  return model.compileToWasm().length > 100_000 && Math.abs(model.logProbGrad([0.5])[0] - expected) < 1e-9;
}

function recovers(model) {
  try {
    new StanModel(ENDLESS_RECURSION).logProbGrad([1]);
  } catch (error) {
    return /nest too deeply/.test(error.message) && model.logProbGrad(model.randomInit(1n)).every(Number.isFinite);
  }
}
