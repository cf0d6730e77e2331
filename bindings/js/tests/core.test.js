import assert from "node:assert/strict";
import { test } from "node:test";
import { StanModel } from "stanlift";
import init, { call, Density, NdArray } from "stanlift/core";
import { assertNear } from "./near.js";
import { ENDLESS_LOOP, GAMMA, SCHOOLS } from "./programs.js";

const instances = [];
const { Instance } = WebAssembly;
WebAssembly.Instance = class extends Instance {
  constructor(module, imports) {
    super(module, imports);
    if (this.exports.memory) instances.push(this);
  }
};
await init();

/** The bytes of the compiler's memory, and the slots of its tables. */
function footprint() {
  const { exports } = instances.at(-1);
  const tables = Object.values(exports).filter((it) => it instanceof WebAssembly.Table);
  return [exports.memory.buffer.byteLength, ...tables.map((table) => table.length)];
}

test("call takes and gives arrays, handles and bytes", () => {
  const code = "data { matrix[1, 2] y; } parameters { real x; } model { y[1] ~ normal(x, 1); }";
  const model = call("model", { code, data: { y: new NdArray("real", [1, 2], [1, 3]) }, seed: 2n ** 63n });
  assertNear(new Density(model).evaluate([0]), [-5, 4]);
  const fit = call("sample", { model, chains: 2, draws: 5 });
  const copy = call("from_bytes", { bytes: call("to_bytes", { fit }) });
  assert.deepEqual(call("draws", { fit: copy, name: "x" }), call("draws", { fit, name: "x" }));
  assert.equal(call("describe_fit", { fit: copy }).details.seed, 2n ** 63n);
});

test("a listener that throws stops even an endless loop", () => {
  const model = call("model", { code: ENDLESS_LOOP });
  assert.throws(() => call("sample", { model }, { print: () => assert.fail("enough") }), /enough/);
});

test("models, fits and chains outlast a full stack", () => {
  const model = new StanModel(SCHOOLS.code, SCHOOLS.data);
  const start = model.randomInit(1n);
  const [gradient, draws] = [model.logProbGrad(start), model.sample(start, 5, 5, 1n)];
  model.startStepSampling(start, 5, 5, 1n);
  model.stepDraw();
  const parent = call("model", { code: GAMMA });
  const fit = call("sample", { model: parent, draws: 3 });
  const before = call("draws", { fit, name: "x" });
  parent.free();

  const replaced = instances.length;
  const deep = `parameters { real x; } model { target += ${"sin(".repeat(990)}${"x + ".repeat(4900)}x${")".repeat(990)}; }`;
  const nearlyFull = (depth) => (depth === 0 ? new StanModel(deep).logProbGrad([1]) : [nearlyFull(depth - 1)]);
  assert.throws(() => nearlyFull(5000), /nest too deeply/);
  assert.equal(instances.length, replaced + 1);

  assert.deepEqual(model.logProbGrad(start), gradient);
  assert.deepEqual(model.stepDraw().slice(0, 10), draws.slice(10, 20));
  assert.deepEqual(call("draws", { fit, name: "x" }), before);
});

test("freeing a model frees its memory and its table slots", () => {
  const cycle = (count) => {
    for (let k = 0; k < count; k++) {
      const model = new StanModel(SCHOOLS.code.replace("0, 5", `0, ${k + 1}`), SCHOOLS.data);
      model.generatedQuantities(model.sample(model.randomInit(k), 3, 0, k), 3, k);
      model.logProbGrad(new Float64Array(10));
      model.free();
    }
  };
  cycle(50);
  const before = footprint();
  cycle(1000);
  assert.deepEqual(footprint(), before);
});
