/** Colours and indents Stan. It only tells tokens apart: errors come from the compiler. */

import { StreamLanguage, type StringStream } from "@codemirror/language";

const words = (list: string): Set<string> => new Set(list.split(/\s+/));

const KEYWORDS = words(`functions data transformed parameters model generated quantities if else while for in
  break continue return profile target jacobian print reject fatal_error`);
const TYPES = words(`void array tuple int real complex vector row_vector matrix complex_vector complex_row_vector
  complex_matrix ordered positive_ordered simplex unit_vector sum_to_zero_vector sum_to_zero_matrix
  cholesky_factor_corr cholesky_factor_cov corr_matrix cov_matrix column_stochastic_matrix row_stochastic_matrix
  lower upper offset multiplier`);

interface State {
  inComment: boolean;
  depth: number;
}

function word(stream: StringStream): string | null {
  if (KEYWORDS.has(stream.current())) return "keyword";
  if (TYPES.has(stream.current())) return "typeName";
  return stream.peek() === "(" ? "variableName.function" : null;
}

function token(stream: StringStream, state: State): string | null {
  if (state.inComment || stream.match("/*")) {
    state.inComment = !stream.match(/^.*?\*\//);
    if (state.inComment) stream.skipToEnd();
    return "comment";
  }
  if (stream.eatSpace()) return null;
  if (stream.match(/^\/\/.*/)) return "comment";
  if (stream.match(/^"[^"]*"?/)) return "string";
  if (stream.match(/^(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(e[+-]?[\d_]+)?i?/i)) return "number";
  if (stream.match(/^[a-z]\w*/i)) return word(stream);
  if (stream.match(/^(~|#include)/)) return "keyword";
  if (stream.eat(/[{[(]/)) state.depth += 1;
  else if (stream.eat(/[}\])]/)) state.depth = Math.max(state.depth - 1, 0);
  else stream.next();
  return null;
}

export const stan = StreamLanguage.define<State>({
  name: "stan",
  startState: () => ({ inComment: false, depth: 0 }),
  token,
  indent: ({ depth }, line, { unit }) => Math.max(depth - (/^[}\])]/.test(line) ? 1 : 0), 0) * unit,
  languageData: {
    commentTokens: { line: "//", block: { open: "/*", close: "*/" } },
    indentOnInput: /^\s*[}\])]$/,
    // A single quote is a transpose.
    closeBrackets: { brackets: ["(", "[", "{", '"'] },
  },
});
