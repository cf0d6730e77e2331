import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { strFromU8, unzipSync } from "fflate";
import { assertNear, eventually, MEAN, scenario } from "./playground.js";

const picture = (canvas) => canvas.evaluate((element) => element.toDataURL());

scenario("the summary and the downloaded draws hold a known posterior", async (user, page) => {
  await user.set({ Seed: 1, Chains: 3, "Draws per chain": 2000 });
  await user.run(MEAN, '{"N": 4, "y": [1, 2, 3, 6]}');
  const mu = await user.estimates("mu");
  assertNear(mu.Mean, 3, 0.05);
  assertNear(mu.SD, 0.5, 0.03);
  assertNear(mu["95%"], 3.82, 0.08);
  await page.getByText("The diagnostics found no problem.").waitFor();

  const download = page.waitForEvent("download");
  await user.press("Download draws");
  const files = unzipSync(await readFile(await (await download).path()));
  assert.deepEqual(
    Object.keys(files),
    [1, 2, 3].map((chain) => `line-fit/chain-${chain}.csv`),
  );
  const draws = Object.values(files).flatMap((bytes) => {
    const [header, ...rows] = strFromU8(bytes).match(/^[^#\n].*/gm);
    assert.match(header, /^lp__,accept_stat__,.*,mu$/);
    return rows.map((row) => Number(row.split(",").at(-1)));
  });
  assert.equal(draws.length, 6000);
  assertNear(draws.reduce((a, b) => a + b) / draws.length, mu.Mean, 0.0051);
});

scenario("every example runs, and the funnel warns", async (user, page) => {
  await user.set({ Seed: 1, Chains: 1, Warmup: 150, "Draws per chain": 100 });
  for (const option of await page.locator("#example option").all()) {
    await user.choose(await option.getAttribute("value"));
    await user.status.getByText(/draws in|Failed/).waitFor();
    assert.equal(await user.failure.textContent(), "");
  }
  await user.set({ Chains: 4, "Draws per chain": 1000 });
  await user.choose("funnel");
  const panel = await user.tab("Summary");
  await panel.getByText(/ended in a divergence/).waitFor();
  await page.getByRole("tab", { name: /^Summary.*warning/ }).waitFor();
});

scenario("traces and histograms grow during a run, and stay when it is stopped", async (user) => {
  await user.set({ Chains: 1, "Draws per chain": 1_000_000 });
  const panel = await user.tab("Draws");
  await user.run("generated quantities { real u; for (i in 1:10000) u = normal_rng(0, 1); }");
  for (const name of ["Trace of u", "Histogram of u"]) {
    const canvas = panel.getByRole("img", { name });
    const seen = new Set();
    await eventually(async () => assert.ok(seen.add(await picture(canvas)).size > 3));
  }
  await panel.getByText("One draw in 200 is plotted").waitFor();
  await user.press("Stop");
  assert.equal(await user.status.textContent(), "Stopped.");
  assert.ok(await panel.getByRole("img", { name: "Trace of u" }).isVisible());
  assert.ok(await user.button("Download draws").isDisabled());
});

scenario("any of thousands of columns can be found", async (user) => {
  await user.set({ Seed: 1, Chains: 2, "Draws per chain": 50 });
  await user.run(`generated quantities {
    real a = not_a_number(); int ab = 7; real huge = 1e308 * uniform_rng(-1, 1); matrix[50, 100] m;
    for (i in 1:50) for (j in 1:100) m[i, j] = normal_rng(1000 * i + j, 0.01);
  }`);
  await user.finished();
  const panel = await user.tab("Draws");
  const shown = () => panel.locator("figure:visible code").allTextContents();
  await panel.getByText("no finite draws").waitFor();
  await panel.getByText("7 ± 0", { exact: true }).waitFor();
  await user.press("a");
  assert.deepEqual(await shown(), ["a"]);
  await panel.getByRole("searchbox").fill("ab, m[37, 42]");
  assert.deepEqual(await shown(), ["ab", "m[37,42]"]);
  await panel.getByText(/^3704[12]\.\d+ ±/).waitFor();
  await panel.getByRole("searchbox").fill("m");
  await user.press("Next page");
  await panel.getByText("7–12 of 5,000").waitFor();

  await user.tab("Summary");
  await panel.getByRole("searchbox").fill("m");
  await user.press("Mean");
  assert.equal(await panel.getByRole("rowheader").first().textContent(), "m[50,100]");
  assert.equal(await panel.getByRole("rowheader").count(), 50);
});

scenario("Stop ends an endless loop and its workers", async (user, page) => {
  for (const block of ["transformed data", "parameters { real mu; } model", "generated quantities"]) {
    for (const body of ["x = sin(x);", "print(x);"]) {
      await user.run(`${block} { real x = 1; print("looping"); while (x < 2) ${body} print(x); }`);
      await (await user.tab("Output")).getByText("looping").waitFor();
      await user.press("Stop");
      assert.equal(await user.status.textContent(), "Stopped.");
    }
  }
  await eventually(() => assert.equal(page.workers().length, 0));
  await user.run(MEAN, '{"N": 1, "y": [5]}');
  assertNear((await user.estimates("mu")).Mean, 5, 0.2);
});

scenario("the compiler's tab explains a model, shows each stage and follows edits", async (user) => {
  const panel = await user.tab("Compiler");
  const explanation = panel.locator(".explanation");
  await explanation.getByText(/y ~ normal\(intercept/).waitFor();
  const last = await user.text("IR");
  await panel.getByLabel("The gradient’s IR after").selectOption("lower");
  assert.match(await user.text("IR"), /fn log_density/);
  assert.notEqual(await user.text("IR"), last);

  await user.paste("Program", "transformed data { real x = 1; while (x < 2) x = sin(x); print(x); }");
  await user.press("Stop");
  await explanation.getByText("Stopped.").waitFor();
  await user.paste("Program", "parameters { real mu; } model { target += 123.25 * mu; }");
  await user.editor("IR").getByText("123.25").first().waitFor();
});
