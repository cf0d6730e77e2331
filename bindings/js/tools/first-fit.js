// Times eight schools from source to 1,000 draws after 1,000 of warmup, once the package is loaded.
import { readFileSync } from "node:fs";
import init, { preload, StanModel, sample } from "stanlift";

const read = (name) => readFileSync(new URL(`../../../examples/${name}`, import.meta.url), "utf8");
const [code, data] = [read("eight_schools.stan"), read("eight_schools.json")];

async function time(name, runs, work) {
  const times = [];
  for (let seed = 0; seed < runs; seed++) {
    const start = performance.now();
    await work(seed);
    times.push(performance.now() - start);
  }
  const [first, median] = [times[0], times.sort((a, b) => a - b)[runs >> 1]];
  console.log(`${name}: first ${first.toFixed(1)} ms, median of ${runs} ${median.toFixed(1)} ms`);
}

await time("init", 1, () => init());
await time("StanModel", 21, (seed) => {
  const model = new StanModel(code, data);
  model.sample(model.randomInit(seed), 1000, 1000, seed);
  model.free();
});
await time("preload", 1, () => preload(1));
await time("sample", 21, (seed) => sample({ code, data, seed, chains: 1, warmup: 1000 }));
