// The tarball, installed in an empty folder: in Node, and in Chromium with and without a bundler.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { chromium } from "playwright-core";
import { build, createServer, preview } from "vite";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const root = mkdtempSync(join(tmpdir(), "stanlift-"));
const run = (program, ...args) => execFileSync(program, args, { cwd: root, encoding: "utf8" });
after(() => rmSync(root, { recursive: true }));

writeFileSync(join(root, "package.json"), '{"type": "module"}');
run("npm", "install", "--offline", here("../../../target/web/stanlift.tgz"));
cpSync(here("app"), root, { recursive: true });
cpSync(here("programs.js"), join(root, "programs.js"));

const EXPECTED = { rows: 2000, shape: [2, 1000, 8], line: 2, aborted: "AbortError", large: true, recovered: true };
const local = { host: "127.0.0.1", port: 0 };

async function runInChromium(server, path) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath.find(existsSync) });
  try {
    const context = await browser.newContext();
    const hosts = new Set();
    context.on("request", (request) => hosts.add(new URL(request.url()).hostname));
    const page = await context.newPage();
    await page.goto(new URL(path, server.resolvedUrls.local[0]).href);
    assert.deepEqual(await page.evaluate(() => globalThis.outcome), EXPECTED);
    assert.deepEqual([...hosts], [local.host]);
  } finally {
    await browser.close();
    await server.close();
  }
}

test("it runs in Node, which then exits", () => {
  const script = 'import { main } from "./main.js"; console.log(JSON.stringify(await main()))';
  assert.deepEqual(JSON.parse(run(process.execPath, "--input-type=module", "--eval", script)), EXPECTED);
});

test("its types need no others", () => {
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "typed.ts"];
  assert.equal(run(here("../node_modules/.bin/tsc"), ...flags), "");
});

test("it runs in Chromium from static files", async () => {
  await runInChromium(
    await preview({ root, build: { outDir: "." }, preview: local, logLevel: "error" }),
    "static.html",
  );
});

test("it runs in Chromium from Vite's build", async () => {
  await build({ root, logLevel: "warn" });
  await runInChromium(await preview({ root, preview: local }), "index.html");
});

test("it runs in Chromium from Vite's development server", async () => {
  await runInChromium(await (await createServer({ root, server: local, logLevel: "warn" })).listen(), "index.html");
});

test("its WebAssembly has not grown, and needs no relaxed SIMD", () => {
  const bytes = readFileSync(join(root, "node_modules/stanlift/dist/stanlift.wasm"));
  assert.ok(gzipSync(bytes).length <= 1_520_000, `${gzipSync(bytes).length} bytes`);
  const validate = 'new WebAssembly.Module(require("fs").readFileSync("node_modules/stanlift/dist/stanlift.wasm"))';
  run(process.execPath, "--no-experimental-wasm-relaxed-simd", "--input-type=commonjs", "--eval", validate);
});
