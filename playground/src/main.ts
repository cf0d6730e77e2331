/** Joins the editors, the sampler and the views. */

import { find } from "./dom";
import { Drafts } from "./drafts";
import { readScatter } from "./editor/points";
import { Runner } from "./runner";
import { describe } from "./sampling/protocol";
import { SettingsForm } from "./settings";
import { CompilerView } from "./views/compiler";
import { CurveView } from "./views/curve";
import { StatusView } from "./views/status";
import { SummaryView } from "./views/summary";
import { showPane, Tabs } from "./views/tabs";
import { TracesView } from "./views/traces";
import { Workspace } from "./workspace";

const RECOMPILE_MILLISECONDS = 500;

const drafts = new Drafts((state) => {
  find("#saved").dataset.state = state;
  find("#saved").textContent = state === "failed" ? "This browser is not keeping your edits." : "";
});
await drafts.load();

const settings = new SettingsForm(drafts);
const workspace = new Workspace(drafts, { onOpen: open, onEdit: edited, onError: fail });
const compiler = new CompilerView(enableButtons);
const status = new StatusView((line) => workspace.reveal(line));
const summary = new SummaryView();
const traces = new TracesView();
const tabs = new Tabs(compileIfShown);
const curve = new CurveView({
  onMove: (index, point) => workspace.movePoint(index, point),
  onRelease: () => runner.settle(),
});
const runner = new Runner(
  { curve, status, summary, tabs, traces },
  () => ({ source: workspace.source, settings: settings.values }),
  enableButtons,
);
let recompile: number | undefined;

function open(): void {
  const { source, example } = workspace;
  runner.clear();
  traces.picker.clearFilter();
  summary.picker.clearFilter();
  tabs.select(showPoints(false) ? "curve" : tabs.selected);
  // An edited program waits to be asked, since it may be the reason that the page was reloaded.
  if (source.code === example.code) runner.run();
}

function edited(dragged: boolean): void {
  showPoints(dragged);
  if (dragged) runner.sketch();
  else status.markOutdated(runner.busy || runner.complete);
  clearTimeout(recompile);
  recompile = window.setTimeout(compileIfShown, RECOMPILE_MILLISECONDS);
}

/** Returns whether the data have points to drag. */
function showPoints(dragged: boolean): boolean {
  const scatter = readScatter(workspace.source.data);
  tabs.offer("curve", scatter !== undefined);
  if (scatter && dragged) curve.place(scatter);
  else if (scatter) curve.frame(scatter);
  return scatter !== undefined;
}

function compileIfShown(): void {
  if (tabs.selected === "compiler") void compiler.compile(workspace.source, settings.values.seed ?? 0);
  else compiler.stop();
}

function fail(error: unknown): void {
  status.showFailure(describe(error));
  showPane("results");
}

function enableButtons(): void {
  find<HTMLButtonElement>("#stop").disabled = !runner.busy && !compiler.busy;
  find<HTMLButtonElement>("#download").disabled = runner.busy || !runner.complete;
}

function run(): void {
  if (!settings.validate()) return;
  showPane("results");
  runner.run();
}

function stop(): void {
  runner.stop();
  compiler.stop();
}

find("#run").onclick = run;
find("#stop").onclick = stop;
find("#download").onclick = () => runner.download(`${workspace.example.id}-fit`);
addEventListener("keydown", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  const action = { Enter: run, ".": stop }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
open();
