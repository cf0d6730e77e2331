import { StreamLanguage } from "@codemirror/language";

const TOKENS: [RegExp, string | null][] = [
  [/^\/\/.*|^@\d+/, "comment"],
  [/^"(\\.|[^"\\])*"/, "string"],
  [/^-?\d[\d.]*(e[+-]?\d+)?/, "number"],
  [/^[vt]\d+\b/, null],
  [/^(fn|table|mut|for|in|while|if|else|yield|return|check|reject|fatal)\b/, "keyword"],
  [/^(real|int|bool)\w*/, "typeName"],
  [/^\w+/, "variableName.function"],
];

/** Colours the text form of the IR. */
export const ir = StreamLanguage.define({
  name: "ir",
  token(stream) {
    const found = TOKENS.find(([pattern]) => stream.match(pattern));
    if (!found) stream.next();
    return found?.[1] ?? null;
  },
});
