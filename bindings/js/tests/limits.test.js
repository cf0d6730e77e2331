// What is past a limit gives an error and leaves the package usable, on the calling thread and in workers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import init, { laplace, StanModel, sample, svi } from "stanlift";
import { ENDLESS_RECURSION, GAMMA } from "./programs.js";

await init();

const ofModel = (statements) => `parameters { real x; } model { ${statements} }`;
const gradient = (code) => new StanModel(code).logProbGrad([1])[1];
const brief = { chains: 1, warmup: 0, draws: 1, maxTreeDepth: 1, inits: { x: 1 } };

test("a program past a limit is an error", async () => {
  for (const [code, message] of [
    [ofModel(`target += ${"(".repeat(100_000)}x${")".repeat(100_000)};`), /nest/],
    [ofModel("vector[2000000000] v = rep_vector(x, 2000000000); print(v);"), /too large/],
    [ENDLESS_RECURSION, /deep/],
    [`#include "${fileURLToPath(import.meta.url)}"`, /not among the files that were supplied/],
  ]) {
    assert.throws(() => gradient(code), { name: "StanError", message });
    await assert.rejects(sample({ code, ...brief }), { name: "StanError", message });
  }
  const includes = { "a.stan": "#include b.stan", "b.stan": "#include a.stan" };
  await assert.rejects(sample({ code: "#include a.stan", includes }), { kind: "program", message: /itself/ });
  assert.equal(gradient(ofModel("target += 3 * x;")), 3);
  assert.equal((await sample({ code: GAMMA, ...brief })).draws, 1);
});

test("generated programs work", async () => {
  const branches = Array.from({ length: 500 }, (_, k) => `if (x > ${499 - k}) target += ${k + 1} * x;`);
  for (const [statements, slope] of [
    [`target += ${Array(5000).fill("x").join(" + ")};`, 5000],
    [branches.join(" else "), 500],
  ]) {
    assert.equal(gradient(ofModel(statements)), slope);
    assert.equal((await sample({ code: ofModel(statements), ...brief })).draws, 1);
  }
});

test("data that nest without end are an error", async () => {
  const [cycle, record] = [[], {}];
  cycle.push(cycle, cycle);
  record[1] = record;
  const deep = Array.from({ length: 100_000 }).reduce((inner) => [inner], 1);
  for (const y of [cycle, record, deep]) {
    assert.throws(() => new StanModel(GAMMA, { y }), /nests more than 100/);
    await assert.rejects(sample({ code: GAMMA, data: { y } }), /nests more than 100/);
  }
});

test("a job that is too large is refused", async () => {
  const code = "parameters { vector[100000] x; } model { x ~ std_normal(); }";
  const refusal = { kind: "argument", message: /GB of memory/ };
  await assert.rejects(sample({ code, chains: 1, draws: 10_000 }), refusal);
  await assert.rejects(laplace({ code }), refusal);
  await assert.rejects(svi({ code, guide: "full-rank" }), refusal);
  await assert.rejects(sample({ code, chains: 2e9 }), /from 1 to 10000/);
  await assert.rejects(sample({ code, draws: 4e9 }), { kind: "argument" });
});

test("aborting stops an endless loop in any block", async () => {
  for (const block of ["transformed data", "transformed parameters", "generated quantities"]) {
    const controller = new AbortController();
    const code = `${block} { print("looping"); while (1) {} }`;
    const options = { code, chains: 1, signal: controller.signal, onPrint: () => controller.abort() };
    await assert.rejects(sample(options), { name: "AbortError" });
  }
});
