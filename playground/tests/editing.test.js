import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { assertNear, eventually, MEAN, scenario } from "./playground.js";

scenario("an error is underlined and explained as it is typed, until it is mended", async (user, page) => {
  const problems = page.getByRole("list", { name: "Problems" }).getByRole("listitem");
  await user.paste("Program", "parameters { real mu; }\nmodel { /* 🎲 é */ mu ~ normal(centre, 1); }");
  await problems.filter({ hasText: /^Line 2 .*centre/ }).waitFor();
  assert.equal(await page.locator(".cm-lintRange-error").textContent(), "centre");

  await page.getByText("Edited since").waitFor();

  await user.press("Line 2");
  await page.keyboard.type("1 / 2");
  await problems.filter({ hasText: /dividing integers/ }).waitFor();
  assert.equal(await page.locator(".cm-lintRange-error").count(), 0);

  await page.keyboard.type(".0");
  await problems.waitFor({ state: "detached" });

  await user.paste("Program", "model {\n");
  await problems.waitFor();
  await user.choose("blank");
  await problems.waitFor({ state: "detached" });
});

scenario("a run that fails says why and where, and the next one works", async (user, page) => {
  await user.run(MEAN, '{"N": 3, "y": [1, 2]}');
  await user.failure.getByText(/`y`/).waitFor();
  await user.run(MEAN, '{"N": 2,\n"y": [1 2]}');
  await user.failure.getByText(/line 2/).waitFor();

  await user.run('transformed data {\n  reject("no good");\n}');
  await user.failure.getByText(/no good/).waitFor();
  await user.press("Go to line 2");
  assert.match(await page.evaluate(() => getSelection().toString()), /^ *reject/);

  await user.run(MEAN, '{"N": 2, "y": [1, 2], "unused": NaN}');
  await user.finished();
  assert.ok(await user.failure.isHidden());
});

scenario("data files are read as editors and shells save them", async (user) => {
  const json = (mean) => `{\n\t"N": 2,\n\t"y": [${mean - 1}, ${mean + 1}]\n}\n`;
  const files = [
    [10, Buffer.from(json(10))],
    [20, Buffer.from(`\ufeff${json(20).replaceAll("\n", "\r\n")}`)],
    [30, Buffer.from(`\ufeff${json(30)}`, "utf16le")],
    [40, Buffer.from(`\ufeff${json(40)}`, "utf16le").swap16()],
    [50, Buffer.from(json(50).replaceAll("\n", "\r"))],
  ];
  await user.paste("Program", MEAN);
  for (const [mean, bytes] of files) {
    await user.upload("data.json", bytes);
    await eventually(async () => assert.equal(await user.text("Data"), json(mean)));
    await user.press("Run");
    assertNear((await user.estimates("mu")).Mean, mean, 0.2);
  }
});

scenario("a dropped file replaces the text, which undo brings back and Save writes", async (user, page) => {
  const before = await user.text("Data");
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(['{"N": 0}'], "dropped.json"));
    return transfer;
  });
  await user.editor("Data").dispatchEvent("drop", { dataTransfer });
  await eventually(async () => assert.equal(await user.text("Data"), '{"N": 0}'));
  await user.editor("Data").press("ControlOrMeta+z");
  const download = page.waitForEvent("download");
  await user.press("Save the data");
  assert.equal(await readFile(await (await download).path(), "utf8"), before);
});

scenario("edits and settings outlast another example, a reload and an undone reset", async (user, page) => {
  await user.choose("eight_schools");
  const original = await user.text("Program");
  await user.paste("Program", MEAN);
  await user.paste("Data", '{"N": 1, "y": [7]}');
  await user.set({ Seed: 99, Chains: 2 });
  await user.choose("blank");
  assert.notEqual(await user.text("Program"), MEAN);
  await user.choose("eight_schools");
  await user.saved();

  await page.reload();
  await user.status.getByText(/Press Run/).waitFor();
  assert.equal(await page.locator("#example :checked").textContent(), "Eight schools (edited)");
  assert.deepEqual([await user.text("Program"), await user.text("Data")], [MEAN, '{"N": 1, "y": [7]}']);
  await user.press("Run");
  await user.status.getByText(/^2 chains .* seed 99$/).waitFor();

  await user.press("Reset");
  assert.equal(await user.text("Program"), original);
  await user.choose("blank");
  await user.choose("eight_schools");
  await user.editor("Program").press("ControlOrMeta+z");
  assert.equal(await user.text("Program"), MEAN);
});

scenario("data of several megabytes outlast a reload", async (user, page) => {
  const y = Array.from({ length: 600_000 }, (_, index) => (index % 2 ? 3.1234567 : 5.1234567));
  await user.paste("Program", MEAN);
  await user.upload("large.json", Buffer.from(JSON.stringify({ N: y.length, y })));
  await user.editor("Data").getByText("600000").waitFor();
  await user.saved();
  await page.reload();
  await user.status.getByText(/Press Run/).waitFor();
  await user.press("Run");
  assertNear((await user.estimates("mu")).Mean, 4.1235, 0.001);
});

scenario("a setting that is out of range is pointed out, and nothing runs", async (user, page) => {
  const before = await user.status.textContent();
  await user.set({ Chains: 0 });
  await user.press("Run");
  await page.locator("[name=chains]:focus:invalid").waitFor();
  assert.equal(await user.status.textContent(), before);
});

scenario("text from programs, data and file names stays text", async (user, page) => {
  const markup = "<img src=x class=injected onerror=document.title=0><b class=injected>bold</b>";
  const assertShown = async (place) => {
    await place.getByText(markup).first().waitFor();
    assert.equal(await page.locator(".injected").count(), 0);
  };

  await user.run(`parameters { real mu; } model { mu ~ normal(0, 1); /* ${markup} */ print("${markup}"); }`);
  await user.finished();
  await assertShown(await user.tab("Output"));
  await assertShown((await user.tab("Compiler")).getByRole("textbox", { name: "IR" }));

  await user.run(`transformed data { reject("${markup}"); }`);
  await assertShown(user.failure);
  await assertShown(page.locator(".explanation"));

  await user.paste("Program", `#include "${markup}"`);
  await assertShown(page.getByRole("list", { name: "Problems" }));
  await page.locator(".cm-lintRange-error").first().hover();
  await assertShown(page.locator(".cm-tooltip-lint"));

  await user.paste("Program", MEAN);
  await user.upload("<img src=x class=injected>.json", Buffer.from(`{"${markup}": 1, "N": "<b class=injected>"}`));
  await assertShown(user.editor("Data"));
  await user.press("Run");
  await user.failure.getByText("<b class=injected>").waitFor();
  assert.equal(await page.locator(".injected").count(), 0);
});
