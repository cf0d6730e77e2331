import type { Handle } from "./values.js";

/** What sort of thing went wrong. A `rejection` is the program turning down the values that it was given. */
export type ErrorKind = "argument" | "program" | "data" | "rejection" | "run" | "cancelled";

export interface ErrorDescription {
  kind: ErrorKind;
  message: string;
  file?: string | null;
  line?: number | null;
  column?: number | null;
  fit?: Handle | null;
}

/** Why there is no result. If it has a place in the program, the message quotes that line. */
export class StanError extends Error {
  override readonly name = "StanError";
  readonly kind: ErrorKind;
  readonly file?: string;
  readonly line?: number;
  readonly column?: number;
  /** In `stanlift/core`, the draws that were made before sampling stopped. */
  readonly fit?: Handle;

  constructor({ kind, message, file, line, column, fit }: ErrorDescription, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
    this.file = file ?? undefined;
    this.line = line ?? undefined;
    this.column = column ?? undefined;
    this.fit = fit ?? undefined;
  }
}

export function argumentError(message: string): StanError {
  return new StanError({ kind: "argument", message });
}

/** Checks a count that WebAssembly would otherwise wrap. */
export function requireCount(name: string, count: number, least: number, most = 2 ** 31 - 1): void {
  if (!Number.isInteger(count) || count < least || count > most) {
    throw argumentError(`\`${name}\` must be a whole number, from ${least} to ${most}, but is ${String(count)}`);
  }
}
