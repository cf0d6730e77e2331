/** Objects in WebAssembly's memory that outlast the instance which made them. */
import { argumentError } from "./error.js";

let generation = 0;

/** Marks every object as lost. */
export function loseAll(): void {
  generation += 1;
}

/** An object that is made again, when it is next needed, if its instance was replaced. */
export class Lasting<T extends { free(): void }> {
  #value: T | undefined;
  #generation = generation;
  #isFreed = false;
  /** Makes an equal object. */
  remake: () => T;

  constructor(value: T, remake: () => T) {
    this.#value = value;
    this.remake = remake;
  }

  /** Throws if it was freed. */
  require(): void {
    if (this.#isFreed) throw argumentError("this object has been freed");
  }

  get(): T {
    this.require();
    return this.revive();
  }

  /** As `get`, even if it was freed: what was made from it may have to be made again. */
  revive(): T {
    if (this.#value === undefined || this.#generation !== generation) {
      this.#value = this.remake();
      this.#generation = generation;
    }
    return this.#value;
  }

  free(): void {
    if (this.#generation === generation) this.#value?.free();
    this.#value = undefined;
    this.#isFreed = true;
  }
}
