import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import type { Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--keyword)" },
  { tag: [tags.typeName, tags.propertyName], color: "var(--type)" },
  { tag: tags.function(tags.variableName), color: "var(--accent)" },
  { tag: [tags.number, tags.string], color: "var(--literal)" },
  { tag: tags.comment, color: "var(--muted)" },
]);

const theme = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "var(--code)" },
  ".cm-content": { caretColor: "var(--text)", padding: "8px 0", outline: "none" },
  // The rest of a wrapped line hangs, so that it does not look like a line of its own.
  ".cm-lineWrapping .cm-line": { paddingLeft: "calc(4ch + 6px)", textIndent: "-4ch" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--faint)", border: "none" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "38px", padding: "0 8px" },
  ".cm-placeholder": { color: "var(--muted)", textIndent: "0" },
  ".cm-tooltip, .cm-panels": { background: "var(--page)", color: "var(--text)", borderColor: "var(--line)" },
  ".cm-button, .cm-textfield": { background: "var(--surface)", borderColor: "var(--line)" },
  ".cm-searchMatch, &.cm-focused .cm-matchingBracket": { background: "var(--highlight)" },
  ".cm-diagnostic": { maxWidth: "60ch" },
  ".cm-lintRange": { background: "none", textDecoration: "underline wavy", textUnderlineOffset: "3px" },
  ".cm-lintRange-error": { textDecorationColor: "var(--error)" },
  ".cm-lintRange-warning": { textDecorationColor: "var(--warning)" },
});

/** What every view of code has. Tab is left to move the focus. */
export const viewing = (label: string): Extension => [
  theme,
  syntaxHighlighting(colours),
  lineNumbers(),
  highlightSpecialChars(),
  keymap.of([...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...searchKeymap]),
  EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
];

export const editing = (label: string): Extension => [
  keymap.of([...closeBracketsKeymap, ...historyKeymap, ...lintKeymap]),
  viewing(label),
  history(),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  EditorView.lineWrapping,
];
