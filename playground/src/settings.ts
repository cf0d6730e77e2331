import { find } from "./dom";
import type { Drafts } from "./drafts";
import type { Settings } from "./sampling/protocol";

/** The sampler's settings. A field's name is that of the package's option, and an empty one leaves the default. */
export class SettingsForm {
  readonly #form = find<HTMLFormElement>("#settings");
  readonly #fields = [...this.#form.querySelectorAll("input")];

  constructor(drafts: Drafts) {
    for (const field of this.#fields) {
      const key = `settings/${field.name}`;
      field.value = drafts.get(key) ?? "";
      field.oninput = () => drafts.set(key, field.value);
    }
  }

  /** If a field is invalid, opens the form to say why. */
  validate(): boolean {
    this.#form.togglePopover(!this.#form.checkValidity());
    return this.#form.reportValidity();
  }

  get values(): Settings {
    const filled = this.#fields.filter((field) => field.value !== "" && field.validity.valid);
    return Object.fromEntries(filled.map((field) => [field.name, field.valueAsNumber]));
  }
}
