/** The compiler's errors and warnings: underlined in the program, and listed below it. */

import { type Diagnostic, linter } from "@codemirror/lint";
import type { Extension, Text } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import { check, type Place, type Problem } from "stanlift";
import { button, element } from "../dom";

type Stretch = Omit<Place, "file">;

/** The compiler counts characters, and CodeMirror counts UTF-16 units. */
function offset(doc: Text, line: number, column: number): number {
  const { from, text } = doc.line(Math.min(line, doc.lines));
  return from + [...text].slice(0, column - 1).join("").length;
}

const range = (doc: Text, place: Stretch): { from: number; to: number } => ({
  from: offset(doc, place.line, place.column),
  to: offset(doc, place.endLine, place.endColumn),
});

export function reveal(view: EditorView, place: Stretch): void {
  const { from, to } = range(view.state.doc, place);
  view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
  view.focus();
}

function item(view: EditorView, problem: Problem): HTMLElement {
  const link = button(`Line ${problem.line}`, () => reveal(view, problem), { className: "link" });
  return element("li", { className: problem.severity }, link, " ", problem.message);
}

export function problems(list: HTMLElement): Extension {
  async function diagnose(view: EditorView): Promise<Diagnostic[]> {
    const { doc } = view.state;
    const found = await check(doc.toString());
    if (view.state.doc === doc) list.replaceChildren(...found.map((problem) => item(view, problem)));
    return found.map((problem) => ({ ...range(doc, problem), severity: problem.severity, message: problem.message }));
  }
  return linter(diagnose, { delay: 300 });
}
