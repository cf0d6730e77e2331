/** The two pictures of one column of draws: its trace and its histogram. */

import { extent, max, quantile } from "d3-array";
import { scaleLinear } from "d3-scale";
import type { Draws } from "../sampling/draws";
import { BOTTOM_MARGIN, bottomAxis, leftAxis, type Scale, type Surface } from "./canvas";

const BINS = 36;
/** The style sheet has this many colours for chains. */
const CHAIN_COLOURS = 4;

export const chainColour = (chain: number): string => `chain-${chain % CHAIN_COLOURS}`;

/** Gives a constant some room on either side. */
export function widened(low = 0, high = 0): [number, number] {
  const room = low === high ? Math.abs(low) / 10 || 1 : 0;
  return [low - room, high + room];
}

/** Joins the least and greatest draw of each pixel, so that the line is short and no spike is lost. */
function traceLine(context: CanvasRenderingContext2D, values: number[], x: Scale, y: Scale): void {
  const perPixel = Math.max(Math.floor(1 / (x(1) - x(0))), 1);
  context.beginPath();
  for (let start = 0; start < values.length; start += perPixel) {
    for (const value of extent(values.slice(start, start + perPixel))) context.lineTo(x(start), y(value ?? NaN));
  }
  context.stroke();
}

export function paintTrace(surface: Surface, draws: Draws, column: string): void {
  const { context, width, height, colour } = surface;
  const floor = height - BOTTOM_MARGIN;
  const y = scaleLinear(widened(...extent(draws.pooled(column))), [floor - 6, 6]);
  const range = [leftAxis(surface, y, 3), width];
  const x = scaleLinear([0, draws.length / draws.stride], range);
  bottomAxis(surface, scaleLinear([0, draws.length], range), Math.min(2, draws.length));
  context.globalAlpha = 0.62;
  context.lineJoin = "bevel";
  for (const [chain, values] of draws.chains(column).entries()) {
    context.strokeStyle = colour(chainColour(chain));
    traceLine(context, values, x, y);
  }
  context.globalAlpha = 1;
  context.fillStyle = colour("error");
  for (const flags of draws.chains("divergent__")) {
    for (const [draw, flag] of flags.entries()) if (flag) context.fillRect(x(draw), floor - 3, 1.5, 6);
  }
}

/** Equal bins over all but the farthest draws. Integers get bins of whole width, or some would hold more than others. */
function binning(values: number[]): { low: number; step: number; count: number } {
  const [low = 0, high = 0] = [0.001, 0.999].map((p) => quantile(values, p));
  if (values.every(Number.isSafeInteger)) {
    const span = Math.ceil(high) - Math.floor(low) + 1;
    const step = Math.ceil(span / BINS);
    return { low: Math.floor(low) - 0.5, step, count: Math.ceil(span / step) };
  }
  const [from, to] = widened(low, high);
  return { low: from, step: (to - from) / BINS, count: BINS };
}

export function paintHistogram(surface: Surface, values: number[]): void {
  if (values.length === 0) return;
  const { context, width, height, colour } = surface;
  const { low, step, count } = binning(values);
  const counts = new Array<number>(count).fill(0);
  for (const value of values) {
    const bin = Math.floor((value - low) / step);
    if (bin >= 0 && bin < count) counts[bin] = (counts[bin] ?? 0) + 1;
  }
  const floor = height - BOTTOM_MARGIN;
  const x = scaleLinear([low, low + step * count], [0, width]);
  const tallness = scaleLinear([0, max(counts) || 1], [0, floor - 6]);
  bottomAxis(surface, x, Math.min(Math.max(width / 70, 2), count));
  context.fillStyle = colour("bar");
  for (const [bin, inside] of counts.entries()) {
    context.fillRect(x(low + bin * step), floor, width / count - 0.6, -tallness(inside));
  }
}
