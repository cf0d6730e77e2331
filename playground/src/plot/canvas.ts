import type { ScaleLinear } from "d3-scale";

export type Scale = ScaleLinear<number, number>;

/** A cleared canvas, measured in CSS pixels. */
export interface Surface {
  context: CanvasRenderingContext2D;
  width: number;
  height: number;
  /** One of the style sheet's colours, by its name. */
  colour: (name: string) => string;
}

/** A canvas that repaints when its size or the colour scheme changes, at most once a frame, and not while hidden. */
export class Plot {
  readonly #canvas: HTMLCanvasElement;
  readonly #paint: (surface: Surface) => void;
  #scheduled = false;

  constructor(canvas: HTMLCanvasElement, paint: (surface: Surface) => void) {
    this.#canvas = canvas;
    this.#paint = paint;
    new ResizeObserver(() => this.#repaint()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.invalidate());
  }

  invalidate(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.#repaint();
    });
  }

  #repaint(): void {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const context = width > 0 && this.#canvas.getContext("2d");
    if (!context) return;
    const pixels = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    // Setting a size allocates a new bitmap, even if it is the same size.
    if (pixels.width === this.#canvas.width && pixels.height === this.#canvas.height) context.reset();
    else Object.assign(this.#canvas, pixels);
    context.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(this.#canvas);
    context.font = `11px ${style.fontFamily}`;
    this.#paint({ context, width, height, colour: (name) => style.getPropertyValue(`--${name}`) });
  }
}

function ticks(scale: Scale, count: number): [position: number, label: string][] {
  const size = Math.max(...scale.domain().map(Math.abs));
  const format = scale.tickFormat(count, size >= 1e6 || size < 1e-3 ? "~e" : "f");
  return scale.ticks(count).map((tick) => [Math.round(scale(tick)), format(tick)]);
}

/** Rules a line at each of about `count` round values, and returns the width that their labels take on the left. */
export function leftAxis({ context, width, colour }: Surface, scale: Scale, count: number): number {
  const marks = ticks(scale, count);
  const margin = Math.max(28, ...marks.map(([, label]) => context.measureText(label).width)) + 8;
  context.textAlign = "right";
  context.textBaseline = "middle";
  for (const [y, label] of marks) {
    context.fillStyle = colour("grid");
    context.fillRect(margin, y, width, 1);
    context.fillStyle = colour("muted");
    context.fillText(label, margin - 6, y);
  }
  return margin;
}

export const BOTTOM_MARGIN = 18;

export function bottomAxis({ context, width, height, colour }: Surface, scale: Scale, count: number): void {
  context.textAlign = "center";
  context.textBaseline = "bottom";
  context.fillStyle = colour("muted");
  let free = 0;
  for (const [x, label] of ticks(scale, count)) {
    const half = context.measureText(label).width / 2;
    const middle = Math.min(Math.max(x, half), width - half);
    if (middle - half < free) continue;
    context.fillText(label, middle, height);
    free = middle + half + 8;
  }
}
