import assert from "node:assert/strict";
import axe from "axe-core";
import { assertNear, eventually, PHONE, scenario } from "./playground.js";

const slope = async (page) => Number.parseFloat(await page.locator("dt:text-is('slope') + dd").textContent());
const lastPoint = (page) => page.getByRole("button", { name: /^Point 12:/ });

async function centre(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

/** Pulls the last point down, and checks that the slope falls before it is let go. */
async function drag(user, page, { down, move, up }) {
  const before = await slope(page);
  const { x, y } = await centre(lastPoint(page));
  await down(x, y);
  for (let step = 1; step <= 10; step++) await move(x, y + 15 * step);
  await eventually(async () => assert.ok((await slope(page)) < before - 0.08));
  assert.match(await user.status.textContent(), /Refitting/);
  await eventually(async () => assertNear((await centre(lastPoint(page))).y, y + 150, 2));
  await up();
  await user.finished();
  assert.ok((await user.estimates("slope")).Mean < before - 0.08);
}

scenario("the regression refits while a point is dragged by mouse, and the data follow", async (user, page) => {
  const before = JSON.parse(await user.text("Data"));
  await drag(user, page, {
    down: (x, y) => page.mouse.move(x, y).then(() => page.mouse.down()),
    move: (x, y) => page.mouse.move(x, y),
    up: () => page.mouse.up(),
  });
  const after = JSON.parse(await user.text("Data"));
  assert.ok(after.y.pop() < before.y.pop() - 1);
  assert.deepEqual(after, before);
});

scenario(
  "the regression refits while a point is dragged by touch",
  async (user, page) => {
    const session = await page.context().newCDPSession(page);
    const touch = (type, ...touchPoints) => session.send("Input.dispatchTouchEvent", { type, touchPoints });
    await drag(user, page, {
      down: (x, y) => touch("touchStart", { x, y }),
      move: (x, y) => touch("touchMove", { x, y }),
      up: () => touch("touchEnd"),
    });
  },
  PHONE,
);

scenario("the keyboard runs a model, leaves the editor, changes tabs and moves a point", async (user, page) => {
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
  const code = await user.text("Program");
  await user.set({ Seed: 5 });
  await user.editor("Program").press("ControlOrMeta+Enter");
  await user.status.getByText(/seed 5$/).waitFor();
  assert.equal(await user.text("Program"), code);
  await page.keyboard.press("Tab");
  assert.equal(await focused(), "Open a data file");

  await page.getByRole("tab", { name: "Curve" }).press("ArrowRight");
  assert.equal(await page.getByRole("tab", { selected: true }).textContent(), "Draws");
  await page.keyboard.press("Home");
  await page.keyboard.press("Tab");
  await eventually(async () => assert.match(await focused(), /^Point 1:/));
  const before = await slope(page);
  for (let step = 0; step < 20; step++) await page.keyboard.press("ArrowUp");
  await eventually(async () => assert.ok((await slope(page)) < before - 0.05));
  await user.finished();
});

scenario(
  "a phone shows one pane at a time, and nothing overflows",
  async (user, page) => {
    const assertFits = async () => {
      const size = await page.evaluate(() => [document.body.scrollWidth, document.body.scrollHeight]);
      assert.deepEqual(size, [PHONE.viewport.width, PHONE.viewport.height]);
      assert.equal(await page.getByRole("region").count(), 1);
    };
    for (const name of ["Draws", "Summary", "Compiler"]) await user.tab(name).then(assertFits);
    for (const name of ["Program", "Data"]) {
      await page.getByRole("radio", { name }).tap();
      await user.editor(name).waitFor();
      await assertFits();
    }
    await user.press("Run");
    await page.getByRole("region", { name: "Results" }).waitFor();
  },
  PHONE,
);

scenario("every tab passes axe's checks of labels and contrast, in light and dark", async (user, page) => {
  await page.evaluate(axe.source);
  // So few draws bring warnings, and the edit an error.
  await user.set({ "Draws per chain": 20 });
  await user.press("Run");
  await user.finished();
  await user.editor("Program").press("?");
  await user.button("Line 1").waitFor();
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    for (const name of ["Curve", "Draws", "Summary", "Compiler"]) {
      await user.tab(name);
      await page.locator("[aria-busy]").waitFor({ state: "detached" });
      const { violations } = await page.evaluate(() => window.axe.run());
      const found = violations.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target}`));
      assert.deepEqual(found, [], `${name}, ${colorScheme}`);
    }
  }
});
