import { find } from "../dom";

export type TabName = "curve" | "draws" | "summary" | "compiler" | "output";

/** The tabs of the results, with the keys that ARIA's pattern gives them. */
export class Tabs {
  readonly #tabs = [...document.querySelectorAll<HTMLElement>("[role=tab]")];
  readonly #onSelect: (name: TabName) => void;
  #selected: TabName = "draws";

  constructor(onSelect: (name: TabName) => void) {
    this.#onSelect = onSelect;
    for (const tab of this.#tabs) {
      tab.onclick = () => this.select(nameOf(tab));
      tab.onkeydown = (event) => this.#step(event, tab);
    }
  }

  get selected(): TabName {
    return this.#selected;
  }

  select(name: TabName): void {
    this.#selected = name;
    for (const tab of this.#tabs) {
      const selected = nameOf(tab) === name;
      tab.ariaSelected = String(selected);
      tab.tabIndex = selected ? 0 : -1;
      find(`#${nameOf(tab)}`).hidden = !selected;
    }
    this.#onSelect(name);
  }

  offer(name: TabName, offered: boolean): void {
    find(`#${name}-tab`).hidden = !offered;
    if (!offered && this.#selected === name) this.select("draws");
  }

  #step(event: KeyboardEvent, from: HTMLElement): void {
    const offered = this.#tabs.filter((tab) => !tab.hidden);
    const at = offered.indexOf(from);
    const position = { ArrowLeft: at - 1, ArrowRight: (at + 1) % offered.length, Home: 0, End: -1 }[event.key];
    if (position === undefined) return;
    event.preventDefault();
    offered.at(position)?.click();
    offered.at(position)?.focus();
  }
}

const nameOf = (tab: HTMLElement): TabName => tab.getAttribute("aria-controls") as TabName;

/** Where the screen holds only one pane, turns to this one. */
export function showPane(name: "program" | "data" | "results"): void {
  find<HTMLInputElement>(`#panes [value=${name}]`).checked = true;
}
