import assert from "node:assert/strict";

/** Compares numbers, or lists of them. */
export function assertNear(found, expected, tolerance = 1e-10) {
  const [xs, ys] = [found, expected].map((it) => (typeof it === "number" ? [it] : Array.from(it)));
  const isNear = xs.length === ys.length && xs.every((x, k) => Math.abs(x - ys[k]) <= tolerance);
  assert.ok(isNear, `${xs} is not within ${tolerance} of ${ys}`);
}
