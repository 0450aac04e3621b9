// The dialog for a label of one's own, and for one region's name and attributes.

import { byId, stamp } from "../../shell/dom.js";
import { UNKNOWN } from "../model/labels.js";

export class Details {
  #dialog = byId("details");
  #form = this.#dialog.querySelector("form");
  #pairs = [];
  #regions = [];

  constructor({ editor }) {
    this.editor = editor;
    this.#form.addEventListener("submit", () => this.#save());
    byId("attributes").addEventListener("input", () => this.#pairs.at(-1).key.value && this.#addPair("", ""));
  }

  open(offered) {
    const [first, second] = (this.#regions = this.editor.selected);
    const { label, name } = this.#form.elements;
    label.value = this.#regions.every((region) => region.label === first.label) ? first.label : "";
    label.list.replaceChildren(...offered.map((text) => new Option(text)));
    name.value = first.name;
    byId("one-region").hidden = Boolean(second);
    byId("attributes").replaceChildren();
    this.#pairs = [];
    for (const pair of [...Object.entries(first.attributes), ["", ""]]) this.#addPair(...pair);
    this.#dialog.showModal();
    label.select();
  }

  #addPair(key, value) {
    const pair = stamp("attribute-pair");
    [pair.key.value, pair.value.value] = [key, value];
    byId("attributes").append(pair.root);
    this.#pairs.push(pair);
  }

  #save() {
    const { label, name } = this.#form.elements;
    const change = { label: label.value.trim() || UNKNOWN };
    if (this.#regions.length === 1) {
      const pairs = this.#pairs.map(({ key, value }) => [key.value.trim(), value.value]);
      Object.assign(change, { name: name.value, attributes: Object.fromEntries(pairs.filter(([key]) => key)) });
    }
    this.editor.commit("described", this.#regions.map((region) => [region, change]));
  }
}
