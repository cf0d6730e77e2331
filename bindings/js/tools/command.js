#!/usr/bin/env node
// Answers as the `stanlift` command does, but through the package, so that its checks and benchmarks can run on both.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import init, { call, Density, StanError } from "stanlift/core";

const WARM_UP_MS = 400;
const BATCH_MS = 2;
const BATCHES = 60;

const texts = ["data", "at", "output", "chains", "threads", "warmup", "draws", "seed", "backend"];
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    ...Object.fromEntries(texts.map((name) => [name, { type: "string" }])),
    "keep-constants": { type: "boolean" },
    "no-jacobian": { type: "boolean" },
  },
});

const read = (path) => path && readFileSync(path, "utf8");
const source = { code: read(positionals[1]), data: read(flags.data) };
const host = { print: console.error };
const terms = { jacobian: !flags["no-jacobian"], constants: flags["keep-constants"] };
const bind = () => call("model", source, host);
const points = () => JSON.parse(read(flags.at));

function write(object) {
  const spell = (_, x) => (typeof x === "number" && !Number.isFinite(x) ? String(x).replace("Infinity", "Inf") : x);
  console.log(JSON.stringify(object, spell));
}

function answerEach(answer) {
  for (const point of points()) {
    try {
      write(answer(point));
    } catch (error) {
      if (!(error instanceof StanError)) throw error;
      write({ error: error.message });
    }
  }
}

function milliseconds(work) {
  const start = performance.now();
  work();
  return performance.now() - start;
}

const commands = {
  check() {
    for (const warning of call("check", { code: source.code })) console.error(warning);
  },

  inspect() {
    const { dim, variables } = call("describe_model", { model: bind() });
    write({ dim, parameters: variables.filter(({ block }) => block === "parameters") });
  },

  "log-density"() {
    const density = new Density(bind(), terms);
    answerEach((point) => {
      const [lp, ...grad] = density.evaluate(point, host);
      return { lp, grad };
    });
  },

  constrain() {
    const model = bind();
    const { columns } = call("describe_model", { model });
    answerEach((point) => {
      const { values } = call("constrain", { model, point }, host).columns;
      return Object.fromEntries(columns.map((column, index) => [column, values[index]]));
    });
  },

  bench() {
    const point = Float64Array.from(points()[0]);
    let density;
    const compile_ms = milliseconds(() => {
      density = new Density(bind(), terms);
      density.evaluate(point, host);
    });
    const batch = (calls) => milliseconds(() => density.evaluate(point, host, calls));
    // The engine optimises hot code in the background.
    let calls = 1;
    for (const end = performance.now() + WARM_UP_MS; performance.now() < end; ) {
      if (batch(calls) < (BATCH_MS * 2) / 3) calls *= 2;
    }
    const best = Math.min(...Array.from({ length: BATCHES }, () => batch(calls)));
    write({ compile_ms, gradient_ns: (best * 1e6) / calls });
  },

  async sample() {
    const { sample } = await import("stanlift");
    const [chains, workers, warmup, draws, seed] = ["chains", "threads", "warmup", "draws", "seed"].map(
      (name) => flags[name] && Number(flags[name]),
    );
    const fit = await sample({ ...source, chains, workers, warmup, draws, seed, onPrint: host.print });
    mkdirSync(flags.output, { recursive: true });
    for (const [chain, text] of fit.toCsv().entries())
      writeFileSync(join(flags.output, `chain-${chain + 1}.csv`), text);
  },
};

// Optimising the compiler in the background would double the cost of a run that ends before it is of use.
if (!["bench", "sample"].includes(positionals[0])) setFlagsFromString("--wasm-tiering-budget=100000000");

try {
  await init();
  await commands[positionals[0]]();
} catch (error) {
  console.error(error instanceof StanError ? `error: ${error.message}` : error);
  process.exitCode = error instanceof StanError ? 1 : 2;
}
