/** Holds the fit. Summarising or writing thousands of columns takes seconds, for which the page must not freeze. */

import { strToU8, zipSync } from "fflate";
import { type Fit, sample } from "stanlift";
import { describe, modelOf, type Reply, type Request } from "./protocol";

/** A program can print far faster than a page can show it. */
const MAX_LINES = 2000;
const MAX_LINE_LENGTH = 2000;

let fit: Fit | undefined;

const reply = (message: Reply): void => postMessage(message);

function printer(): (line: string) => void {
  let count = 0;
  return (line) => {
    count += 1;
    if (count <= MAX_LINES) {
      reply({ kind: "printed", line: line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line });
    } else if (count === MAX_LINES + 1) {
      reply({ kind: "printed", line: "… Later lines are not shown." });
    }
  };
}

async function run({ source, settings, summarise }: Request & { kind: "sample" }): Promise<void> {
  fit = undefined;
  const start = performance.now();
  fit = await sample({
    ...settings,
    ...modelOf(source),
    onPrint: printer(),
    onProgress: (progress) => reply({ kind: "progress", progress }),
    onDraws: (batch) => reply({ kind: "draws", batch }),
  });
  const milliseconds = performance.now() - start;
  reply({ kind: "sampled" });
  if (summarise) reply({ kind: "summary", summary: fit.summary(), seed: fit.seed, chains: fit.chains, milliseconds });
}

function zip(name: string): void {
  const chains = fit?.toCsv().map((text, chain) => [`${name}/chain-${chain + 1}.csv`, strToU8(text)]) ?? [];
  // Digits shrink only by half, and slowly.
  const bytes = zipSync(Object.fromEntries(chains), { level: 0 });
  reply({ kind: "zip", file: new File([bytes], `${name}.zip`, { type: "application/zip" }) });
}

addEventListener("message", async ({ data: request }: MessageEvent<Request>) => {
  try {
    if (request.kind === "sample") await run(request);
    else zip(request.name);
  } catch (error) {
    reply({ kind: "failed", failure: describe(error) });
  }
  reply({ kind: "done" });
});
