import { createStore, entries, setMany } from "idb-keyval";

export type SaveState = "saving" | "saved" | "failed";

/** Text that outlasts a reload. It is in IndexedDB, since data can exceed the few megabytes of `localStorage`. */
export class Drafts {
  readonly #store = createStore("stanlift-playground", "drafts");
  readonly #unsaved = new Map<string, string>();
  readonly #onState: (state: SaveState) => void;
  #texts = new Map<string, string>();
  #saving = false;

  constructor(onState: (state: SaveState) => void) {
    this.#onState = onState;
    addEventListener("beforeunload", (event) => {
      if (this.#unsaved.size > 0) event.preventDefault();
    });
  }

  async load(): Promise<void> {
    try {
      this.#texts = new Map(await entries<string, string>(this.#store));
    } catch {
      this.#onState("failed");
    }
  }

  get(key: string): string | undefined {
    return this.#texts.get(key);
  }

  set(key: string, text: string): void {
    this.#texts.set(key, text);
    this.#unsaved.set(key, text);
    if (!this.#saving) void this.#save();
  }

  async #save(): Promise<void> {
    this.#saving = true;
    this.#onState("saving");
    try {
      while (this.#unsaved.size > 0) {
        const written = [...this.#unsaved];
        await setMany(written, this.#store);
        for (const [key, text] of written) {
          if (this.#unsaved.get(key) === text) this.#unsaved.delete(key);
        }
      }
      this.#onState("saved");
    } catch {
      this.#onState("failed");
    }
    this.#saving = false;
  }
}
