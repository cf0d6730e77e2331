import assert from "node:assert/strict";
import { test } from "node:test";
import { check, explain, laplace, optimize, pathfinder, StanError, sample, stages, svi } from "stanlift";
import { assertNear } from "./near.js";
import { ENDLESS_LOOP, ENDLESS_RECURSION, GAMMA, mean, SCHOOLS } from "./programs.js";

test("a fit has draws by name, a summary and Stan CSV", async () => {
  const fit = await sample({ ...SCHOOLS, seed: 1 });
  assert.deepEqual(fit.get("theta").shape, [4, 1000, 8]);
  assert.equal(fit.get("theta[2]").values[5], fit.get("theta").values[5 * 8 + 1]);
  assert.deepEqual(fit.get("divergent__").shape, [4, 1000]);
  const mu = fit.summary().rows.find(({ name }) => name === "mu");
  assertNear(mu.mean, mean(fit.get("mu").values));
  assertNear([mu.mean, mu.sd, mu.rHat], [4.4, 3.3, 1], 0.3);
  const files = fit.toCsv().map((text) => text.split("\n").filter((line) => line && !line.startsWith("#")));
  assert.match(files[3][0], /^lp__,.*,mu,tau,z\.1,/);
  assert.equal(Number(files[3][1000].split(",")[7]), fit.get("mu").values[3999]);
});

test("the draws do not depend on the number of workers", async () => {
  const fits = await Promise.all([1, 2, 3].map((workers) => sample({ ...SCHOOLS, seed: 2n, chains: 3, workers })));
  assert.deepEqual(fits[1].toCsv(), fits[0].toCsv());
  assert.deepEqual(fits[2].toCsv(), fits[0].toCsv());
});

test("draws and progress arrive as they are made", async () => {
  const streamed = [[], [], []];
  const last = [];
  const onDraws = ({ chain, start, count, columns, values }) => {
    assert.equal(start, streamed[chain].length);
    for (let k = 0; k < count; k++) streamed[chain].push(values[k * columns.length + columns.indexOf("theta[8]")]);
  };
  const onProgress = ({ chain, done }) => {
    last[chain] = done;
  };
  const options = { chains: 3, workers: 2, warmup: 100, draws: 9000, thin: 3, variables: ["theta"] };
  const fit = await sample({ ...SCHOOLS, ...options, onDraws, onProgress });
  assert.deepEqual(streamed.flat(), Array.from(fit.get("theta[8]").values));
  assert.deepEqual(last, [9100, 9100, 9100]);
});

test("data may be nested lists, typed arrays, tensors and tuples", async () => {
  const code = `
    data { matrix[2, 2] a, b, c; array[2] int n, m; tuple(real, int) pair; vector[0] none; real big; }
    transformed data { print(a[1, 2], " ", b[2, 1], " ", c[2, 1], " ", n, " ", m, " ", pair.2, " ", big); }
    generated quantities { tuple(real, complex_vector[1]) t = (1, [2 + 3i]'); }`;
  const data = {
    a: [[1, 2], new Float32Array([3, 4])],
    b: { shape: [2, 2], values: new Float64Array([5, 6, 7, 8]) },
    c: [[1, 2], new Float64Array([3, 4])],
    n: new Uint8Array([1, 0]),
    m: [true, -3n],
    pair: { 1: 0.5, 2: 9 },
    none: [],
    big: Infinity,
    unused: () => {},
  };
  const lines = [];
  const fit = await sample({ code, data, draws: 1, chains: 2, onPrint: (line) => lines.push(line) });
  assert.deepEqual(lines, ["2 7 3 [1,0] [1,-3] 9 inf"]);
  assert.deepEqual(fit.get("t.2"), { shape: [2, 1, 1, 2], values: new Float64Array([2, 3, 2, 3]) });
  await assert.rejects(sample({ code, data: { ...data, n: [1, null] } }), { kind: "data", message: /n\[2\]/ });
});

test("optimize, laplace and pathfinder give fits", async () => {
  assertNear((await optimize({ code: GAMMA, inits: { x: 4 } })).get("x").values, [1], 1e-5);
  assertNear((await optimize({ code: GAMMA, jacobian: true })).get("x").values, [1.5], 1e-5);
  for (const approximate of [laplace, pathfinder]) {
    const fit = await approximate({ code: "parameters { real x; } model { x ~ normal(5, 2); }", draws: 2000, seed: 1 });
    assertNear(mean(fit.get("x").values), 5, 0.3);
  }
});

test("svi fits a guide, reports its steps, and resumes exactly", async () => {
  const options = { code: "parameters { real x; } model { x ~ normal(5, 2); }", guide: "full-rank", seed: 1 };
  let last;
  const whole = await svi({ ...options, steps: 600, draws: 2000, onProgress: (progress) => (last = progress) });
  assertNear(mean(whole.get("x").values), 5, 0.3);
  assertNear(whole.elbo, 0, 0.01);
  assert.deepEqual([whole.trace.length, last.done, last.total, whole.warnings], [600, 600, 600, []]);
  const { store } = await svi({ ...options, steps: 250, draws: 0 });
  assert.deepEqual((await svi({ ...options, steps: 600, resume: store })).store, whole.store);
  await assert.rejects(svi({ ...options, resume: store.slice(1) }), { kind: "data", message: /store/ });
});

test("check gives the spans of errors and warnings", async () => {
  const span = ({ severity, line, column, endLine, endColumn }) => [severity, line, column, endLine, endColumn];
  assert.deepEqual(await check(GAMMA), []);
  assert.deepEqual((await check("model {\n  /* é */ target += nope;\n}")).map(span), [["error", 2, 21, 2, 25]]);
  assert.deepEqual((await check("model { target += 1 / 2; }")).map(span), [["warning", 1, 19, 1, 24]]);
  assert.deepEqual(await check("#include a.stan", { "a.stan": GAMMA }), []);
});

test("stages and explain show the compiler's work", async () => {
  const all = await stages(SCHOOLS);
  assert.equal(all[0].name, "lower");
  assert.match(all.find(({ name }) => name === "differentiate").ir, /fn /);
  assert.match(await explain(SCHOOLS), /normal\(theta, sigma\)/);
});

test("aborting stops an endless loop, and the next fit works", async () => {
  const controller = new AbortController();
  const options = { code: ENDLESS_LOOP, signal: controller.signal, onPrint: () => controller.abort() };
  await assert.rejects(sample(options), { name: "AbortError" });
  await assert.rejects(sample(options), { name: "AbortError" });
  assert.equal((await sample({ code: GAMMA, draws: 10 })).draws, 10);
});

test("errors have their places, and the next fit works", async () => {
  const fatal = 'parameters { real x; }\nmodel { fatal_error("no"); }';
  await assert.rejects(sample({ code: fatal }), (error) => error instanceof StanError && error.line === 2);
  await assert.rejects(sample({ code: "model { x }" }), { kind: "program", line: 1, column: 9 });
  await assert.rejects(sample({ code: ENDLESS_RECURSION, inits: { x: 1 } }), /nest too deeply/);
  await assert.rejects(sample({ code: GAMMA, drawz: 5 }), /no option `drawz`/);
  await assert.rejects(sample({ code: GAMMA, chains: 0 }), { kind: "argument" });
  await assert.rejects(sample({ code: GAMMA, onProgress: () => assert.fail("mine") }), /mine/);
  assert.equal((await sample({ code: GAMMA, draws: 10 })).draws, 10);
});

test("more fits than workers wait their turn", async () => {
  const code = "data { real y; } generated quantities { real z = y; }";
  const ys = Array.from({ length: 40 }, (_, y) => y);
  const fits = await Promise.all(ys.map((y) => sample({ code, data: { y }, chains: 1, draws: 1 })));
  assert.deepEqual(
    fits.map((fit) => fit.get("z").values[0]),
    ys,
  );
});
