import { extent, tickStep } from "d3-array";
import { scaleLinear } from "d3-scale";
import { element, find } from "../dom";
import type { Point, Scatter } from "../editor/points";
import { type Bands, bandsOf, blend, paintBands } from "../plot/bands";
import { BOTTOM_MARGIN, bottomAxis, leftAxis, Plot, type Scale, type Surface } from "../plot/canvas";
import { widened } from "../plot/column";
import { type Draws, isSamplerColumn, variableOf } from "../sampling/draws";
import { meanAndSd } from "./traces";

/** The bands glide to each new fit, which hides the gaps between fits and their Monte Carlo jitter. */
const GLIDE_MILLISECONDS = 90;
const KEY_STEP_PIXELS = 8;
const ARROWS: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};
const MAX_ESTIMATES = 6;
const HELP = "Drag a point, or use the arrow keys on it. The bands hold 50% and 90% of the posterior.";
const NO_CURVE = "To see a fit here, compute a vector named curve, with an element for each one of grid.";

/** The value at a pixel, with no more digits than the pixel can tell. */
function valueAt(scale: Scale, pixel: number): number {
  const [low = 0, high = 1] = scale.domain();
  const decimals = -Math.floor(Math.log10(tickStep(low, high, 1000)));
  return Number(
    scale
      .copy()
      .clamp(true)
      .invert(pixel)
      .toFixed(Math.min(Math.max(decimals, 0), 100)),
  );
}

interface Handlers {
  onMove: (index: number, point: Point) => void;
  onRelease: () => void;
}

/** The tab of points that can be dragged, over the posterior of the program's `curve`. */
export class CurveView {
  readonly #board = find("#curve .board");
  readonly #plot = new Plot(find("canvas", this.#board), (surface) => this.#paint(surface));
  readonly #handles: HTMLElement[] = [];
  readonly #handlers: Handlers;
  readonly #x = scaleLinear();
  readonly #y = scaleLinear();
  #scatter: Scatter = { points: [], grid: [] };
  #shown: Bands | undefined;
  #glide: { from: Bands; to: Bands; start: number } | undefined;

  constructor(handlers: Handlers) {
    this.#handlers = handlers;
  }

  /** Shows new data, and fits the axes to them. */
  frame(scatter: Scatter): void {
    const [low, high] = widened(...extent(scatter.points, ({ y }) => y));
    const room = (high - low) * 0.4;
    this.#x.domain(widened(...extent([...scatter.grid, ...scatter.points.map(({ x }) => x)])));
    this.#y.domain([low - room, high + room]).nice(6);
    this.place(scatter);
  }

  /** Moves the points. The axes stay, or a dragged point would slide from under the finger. */
  place(scatter: Scatter): void {
    this.#scatter = scatter;
    for (const handle of this.#handles.splice(scatter.points.length)) handle.remove();
    while (this.#handles.length < scatter.points.length) this.#addHandle(this.#handles.length);
    this.#plot.invalidate();
  }

  show(draws: Draws): void {
    const to = bandsOf(draws, this.#scatter.grid.length);
    this.#glide = to && { from: this.#shown ?? to, to, start: performance.now() };
    find("#curve-help").textContent = to || draws.columns.length === 0 ? HELP : NO_CURVE;
    const scalars = draws.columns.filter((name) => name === variableOf(name) && !isSamplerColumn(name));
    const estimate = (name: string): HTMLElement =>
      element("div", {}, element("dt", {}, name), element("dd", {}, meanAndSd(draws.pooled(name))));
    find("#curve .estimates").replaceChildren(...scalars.slice(0, MAX_ESTIMATES).map(estimate));
    this.#plot.invalidate();
  }

  #addHandle(index: number): void {
    const handle = element("button", { type: "button", className: "point" });
    const pixel = (): Point => {
      const { x = 0, y = 0 } = this.#scatter.points[index] ?? {};
      return { x: this.#x(x), y: this.#y(y) };
    };
    const moveTo = (x: number, y: number): void =>
      this.#handlers.onMove(index, { x: valueAt(this.#x, x), y: valueAt(this.#y, y) });

    handle.onpointerdown = (down) => {
      const start = pixel();
      handle.setPointerCapture(down.pointerId);
      handle.onpointermove = ({ clientX, clientY }) =>
        moveTo(start.x + clientX - down.clientX, start.y + clientY - down.clientY);
    };
    handle.addEventListener("lostpointercapture", () => {
      handle.onpointermove = null;
      this.#handlers.onRelease();
    });
    handle.onkeydown = (event) => {
      const arrow = ARROWS[event.key];
      if (!arrow) return;
      event.preventDefault();
      moveTo(pixel().x + arrow.x * KEY_STEP_PIXELS, pixel().y + arrow.y * KEY_STEP_PIXELS);
    };
    handle.onkeyup = handle.onblur = () => this.#handlers.onRelease();
    this.#handles.push(handle);
    this.#board.append(handle);
  }

  #paint(surface: Surface): void {
    const { context, width, height } = surface;
    const floor = height - BOTTOM_MARGIN;
    this.#y.range([floor, 6]);
    this.#x.range([leftAxis(surface, this.#y, 6), width]);
    bottomAxis(surface, this.#x, width / 90);
    for (const [index, { x, y }] of this.#scatter.points.entries()) {
      const handle = this.#handles[index];
      if (!handle) continue;
      handle.style.translate = `${this.#x(x)}px ${this.#y(y)}px`;
      handle.ariaLabel = `Point ${index + 1}: x ${x}, y ${y}`;
    }

    this.#shown = undefined;
    if (!this.#glide) return;
    const { from, to, start } = this.#glide;
    const share = Math.min((performance.now() - start) / GLIDE_MILLISECONDS, 1);
    this.#shown = blend(from, to, share * (2 - share));
    context.beginPath();
    context.rect(0, 0, width, floor);
    context.clip();
    paintBands(surface, this.#shown, this.#scatter.grid, this.#x, this.#y);
    if (share < 1) this.#plot.invalidate();
  }
}
