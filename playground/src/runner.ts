import { find } from "./dom";
import type { Source } from "./examples";
import { download } from "./files";
import { counted, formatCount, formatDuration } from "./format";
import { Draws } from "./sampling/draws";
import type { Report, Settings } from "./sampling/protocol";
import { Sampler } from "./sampling/sampler";
import type { CurveView } from "./views/curve";
import type { StatusView } from "./views/status";
import type { SummaryView } from "./views/summary";
import type { Tabs } from "./views/tabs";
import type { TracesView } from "./views/traces";

const DEFAULTS = { chains: 4, draws: 1000 };
/** Enough for the bands to keep up with a hand. */
const SKETCH = { chains: 1, warmup: 100, draws: 400, seed: 1 };
/** How long a dragged point must rest before it gets a full run. */
const REST_MILLISECONDS = 300;

export interface Views {
  curve: CurveView;
  status: StatusView;
  summary: SummaryView;
  tabs: Tabs;
  traces: TracesView;
}

/** Decides what the sampler does next, and passes its reports to the views. */
export class Runner {
  readonly #sampler = new Sampler();
  readonly #output = find("#output pre");
  readonly #views: Views;
  readonly #input: () => { source: Source; settings: Settings };
  readonly #onChange: () => void;
  #sketch: "none" | "current" | "outdated" = "none";
  #rest: number | undefined;
  #needsRun = false;
  #complete = false;

  /** `onChange` is called whenever `busy` or `complete` may have changed. */
  constructor(views: Views, input: () => { source: Source; settings: Settings }, onChange: () => void) {
    this.#views = views;
    this.#input = input;
    this.#onChange = onChange;
  }

  get busy(): boolean {
    return this.#sampler.busy;
  }

  /** Whether there is a whole fit to download. */
  get complete(): boolean {
    return this.#complete;
  }

  run(): void {
    const { status } = this.#views;
    const { source, settings } = this.#input();
    const { chains = DEFAULTS.chains, draws: length = DEFAULTS.draws } = settings;
    const draws = new Draws(length);
    this.#halt();
    this.#forgetFit();
    status.begin(chains);
    this.#sampler.request(
      { kind: "sample", source, settings: { ...settings, chains, draws: length }, summarise: true },
      (report) => this.#follow(report, draws),
      () => {
        status.end();
        this.#onChange();
      },
    );
    this.#onChange();
  }

  /** Refits roughly, for a point that is moving. Moves that come during one refit are served together by the next. */
  sketch(): void {
    clearTimeout(this.#rest);
    if (this.#sketch !== "none") {
      this.#sketch = "outdated";
    } else {
      this.#halt();
      this.#forgetFit();
      this.#startSketch();
    }
    this.#needsRun = true;
  }

  /** Follows any sketches with a full run, unless another comes soon. */
  settle(): void {
    clearTimeout(this.#rest);
    if (this.#needsRun) this.#rest = window.setTimeout(() => this.run(), REST_MILLISECONDS);
  }

  stop(): void {
    if (this.busy) this.#views.status.say("Stopped.");
    this.#complete &&= !this.busy;
    this.#halt();
    this.#onChange();
  }

  clear(): void {
    this.#halt();
    this.#forgetFit();
    this.#views.curve.show(new Draws());
    this.#views.tabs.offer("output", false);
    this.#views.status.say("Press Run to sample. Everything stays in your browser.");
    this.#onChange();
  }

  /** Saves the fit as `name`.zip. */
  download(name: string): void {
    const { status } = this.#views;
    const before = status.text;
    const onReport = (report: Report): void => {
      if (report.kind === "zip") download(report.file.name, report.file);
      else if (report.kind === "failed") status.showFailure(report.failure);
      status.say(before);
    };
    status.say("Writing the files…");
    this.#sampler.request({ kind: "zip", name }, onReport, this.#onChange);
    this.#onChange();
  }

  #halt(): void {
    clearTimeout(this.#rest);
    this.#sampler.stop();
    this.#views.status.end();
    this.#sketch = "none";
    this.#needsRun = false;
  }

  #forgetFit(): void {
    this.#complete = false;
    this.#output.replaceChildren();
    this.#views.status.markOutdated(false);
    this.#views.status.showFailure(undefined);
    this.#views.summary.show(undefined);
    this.#views.traces.show(new Draws());
  }

  #startSketch(): void {
    const draws = new Draws(SKETCH.draws);
    this.#sketch = "current";
    this.#views.status.say("Refitting as you drag…");
    this.#sampler.request(
      { kind: "sample", source: this.#input().source, settings: SKETCH, summarise: false },
      (report) => {
        if (report.kind === "draws") draws.add(report.batch);
      },
      () => {
        this.#views.curve.show(draws);
        if (this.#sketch === "outdated") this.#startSketch();
        else this.#sketch = "none";
        this.#onChange();
      },
    );
    this.#onChange();
  }

  #follow(report: Report, draws: Draws): void {
    const { curve, status, summary, tabs, traces } = this.#views;
    switch (report.kind) {
      case "progress":
        status.advance(report.progress);
        break;
      case "draws":
        draws.add(report.batch);
        traces.show(draws);
        break;
      case "printed":
        this.#output.append(`${report.line}\n`);
        tabs.offer("output", true);
        break;
      case "sampled":
        status.say("Summarising…");
        curve.show(draws);
        break;
      case "summary": {
        const size = `${counted(report.chains, "chain")} × ${formatCount(draws.length)}`;
        status.say(`${size} draws in ${formatDuration(report.milliseconds)}, seed ${report.seed}`);
        summary.show(report.summary);
        this.#complete = true;
        break;
      }
      case "failed":
        status.say("Failed.");
        status.showFailure(report.failure);
        curve.show(new Draws());
        break;
    }
  }
}
