/** The posterior of a curve: its median, inside its 50% and 90% intervals. */

import { quantileSorted } from "d3-array";
import type { Draws } from "../sampling/draws";
import type { Scale, Surface } from "./canvas";

const LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95];

/** For each place on the grid, the quantiles at `LEVELS`. */
export type Bands = number[][];

export function bandsOf(draws: Draws, size: number): Bands | undefined {
  const columns = Array.from({ length: size }, (_, index) => draws.pooled(`curve[${index + 1}]`));
  if (columns.some((column) => column.length === 0)) return undefined;
  return columns
    .map((column) => column.sort((a, b) => a - b))
    .map((sorted) => LEVELS.map((p) => quantileSorted(sorted, p) ?? NaN));
}

/** The bands that lie a `share` of the way between two others. */
export const blend = (from: Bands, to: Bands, share: number): Bands =>
  to.map((quantiles, place) =>
    quantiles.map((goal, level) => goal + (1 - share) * ((from[place]?.[level] ?? goal) - goal)),
  );

export function paintBands({ context, colour }: Surface, bands: Bands, grid: number[], x: Scale, y: Scale): void {
  const line = (level: number): [number, number][] => grid.map((at, place) => [x(at), y(bands[place]?.[level] ?? NaN)]);
  const follow = (points: [number, number][]): void => {
    context.beginPath();
    for (const point of points) context.lineTo(...point);
  };
  context.fillStyle = context.strokeStyle = colour("accent");
  context.globalAlpha = 0.15;
  for (const level of [0, 1]) {
    follow([...line(level), ...line(LEVELS.length - 1 - level).reverse()]);
    context.fill();
  }
  context.globalAlpha = 1;
  context.lineWidth = 2;
  context.lineJoin = "round";
  follow(line(2));
  context.stroke();
}
