/** The data's `x` and `y` as points that can be moved. A move rewrites two numbers and leaves the rest as typed. */

import { jsonLanguage } from "@codemirror/lang-json";
import type { ChangeSpec } from "@codemirror/state";

/** Past these sizes the points could not be told apart, and parsing the data at each edit would be felt. */
const MAX_POINTS = 200;
const MAX_CHARACTERS = 50_000;

export interface Point {
  x: number;
  y: number;
}

export interface Scatter {
  points: Point[];
  /** The values of `x` at which the program computes its `curve`. */
  grid: number[];
}

interface Literal {
  from: number;
  to: number;
  value: number;
}

/** The flat arrays of finite numbers, by name. */
function vectors(json: string): Map<string, Literal[]> {
  const found = new Map<string, Literal[]>();
  for (const property of jsonLanguage.parser.parse(json).topNode.getChild("Object")?.getChildren("Property") ?? []) {
    const name = property.getChild("PropertyName");
    const array = property.getChild("Array");
    if (!name || !array) continue;
    const literals = array
      .getChildren("Number")
      .map(({ from, to }) => ({ from, to, value: Number(json.slice(from, to)) }));
    const flat = literals.length === array.getChildren(",").length + 1;
    if (flat && literals.every(({ value }) => Number.isFinite(value))) {
      found.set(json.slice(name.from + 1, name.to - 1), literals);
    }
  }
  return found;
}

export function readScatter(json: string): Scatter | undefined {
  if (json.length > MAX_CHARACTERS) return undefined;
  const all = vectors(json);
  const [x, y, grid] = ["x", "y", "grid"].map((name) => all.get(name)?.map(({ value }) => value));
  if (!x || !y || !grid || x.length !== y.length || x.length > MAX_POINTS) return undefined;
  return { points: x.map((x, index) => ({ x, y: y[index] ?? NaN })), grid };
}

export function movePoint(json: string, index: number, point: Point): ChangeSpec {
  const all = vectors(json);
  return (["x", "y"] as const).flatMap((name) => {
    const literal = all.get(name)?.[index];
    return literal ? [{ from: literal.from, to: literal.to, insert: String(point[name]) }] : [];
  });
}
