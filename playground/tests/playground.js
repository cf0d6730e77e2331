/** Serves the built page from a subfolder, and gives each test a new browser profile in which to use it. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { preview } from "vite";

export const PHONE = { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true };
const DESKTOP = { viewport: { width: 1360, height: 860 } };
const PATIENCE_MILLISECONDS = 60_000;

let server;
let browser;

before(async () => {
  server = await preview({ base: "/any/folder/", appType: "mpa", preview: { host: "127.0.0.1", port: 0 } });
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
});

after(async () => {
  await browser?.close();
  await server?.close();
});

/** Retries until the assertions in `body` hold. */
export async function eventually(body) {
  const deadline = Date.now() + PATIENCE_MILLISECONDS;
  for (;;) {
    try {
      return await body();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(30);
    }
  }
}

/** What a user does, in terms of what they see. */
class User {
  constructor(page) {
    this.page = page;
    this.status = page.getByRole("status");
    this.failure = page.locator("#failure");
  }

  button = (name) => this.page.getByRole("button", { name, exact: true });
  editor = (name) => this.page.getByRole("textbox", { name, exact: true });
  press = (name) => this.button(name).click();
  choose = (id) => this.page.getByLabel("Example").selectOption(id);
  finished = () => this.status.getByText(/draws in/).waitFor();
  saved = () => this.page.locator("#saved[data-state=saved]").waitFor({ state: "attached" });
  text = async (name) => (await this.editor(name).locator(".cm-line").allTextContents()).join("\n");

  async tab(name) {
    await this.page.getByRole("tab", { name }).click();
    return this.page.getByRole("tabpanel");
  }

  async paste(name, text) {
    await this.editor(name).press("ControlOrMeta+a");
    await this.editor(name).press("Delete");
    await this.page.keyboard.insertText(text);
  }

  async upload(name, buffer) {
    const chooser = this.page.waitForEvent("filechooser");
    await this.press("Open a data file");
    await (await chooser).setFiles({ name, mimeType: "application/json", buffer });
  }

  async set(settings) {
    await this.press("Settings");
    for (const [label, value] of Object.entries(settings)) await this.page.getByLabel(label).fill(String(value));
    await this.page.keyboard.press("Escape");
  }

  async run(code, data = "") {
    await this.paste("Program", code);
    await this.paste("Data", data);
    await this.press("Run");
  }

  /** A row of the summary, as numbers by heading. */
  async estimates(name) {
    const panel = await this.tab("Summary");
    const row = panel.getByRole("row").filter({ has: this.page.getByRole("rowheader", { name, exact: true }) });
    await row.waitFor();
    const headings = await panel.getByRole("columnheader").allTextContents();
    const cells = await row.getByRole("cell").allTextContents();
    return Object.fromEntries(cells.map((cell, index) => [headings[index + 1], Number(cell.replaceAll(",", ""))]));
  }
}

/** A test that starts once the first example is fitted. It fails on any error or any request that leaves the folder. */
export function scenario(name, body, device = DESKTOP) {
  test(name, async (t) => {
    const [url] = server.resolvedUrls.local;
    const context = await browser.newContext(device);
    t.after(() => context.close());
    context.setDefaultTimeout(PATIENCE_MILLISECONDS);
    const faults = [];
    await context.route(
      ({ href }) => !href.startsWith(url),
      (route) => {
        faults.push(`requested ${route.request().url()}`);
        return route.abort();
      },
    );
    context.on("weberror", (error) => faults.push(error.error().stack));
    // The browser reports here a missing file, and a request that the page's security policy refused.
    context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    const user = new User(await context.newPage());
    await user.page.goto(url);
    await user.finished();
    await body(user, user.page);
    assert.deepEqual(faults, []);
  });
}

export function assertNear(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

/** The posterior of `mu` is normal, with the mean of `y` and a standard deviation of 1 / sqrt(N). */
export const MEAN = "data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, 1); }";
