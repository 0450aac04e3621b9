// The labels of the chosen set: each labels the selection, and has an eye that hides its regions.

import { byId, stamp } from "../../shell/dom.js";
import { UNKNOWN } from "../model/labels.js";
import { relabel } from "../model/operations.js";

const REMEMBERED_SET = "scanroom.labelSet";

export class Palette {
  /** The names on offer. The place of each is its key, so that 3 is Gleason 3. */
  labels = [];
  #chips = [];
  #keep = byId("keep-label");

  constructor({ editor, labels }) {
    Object.assign(this, { editor, colours: labels });
    const menu = byId("label-set");
    if (labels.sets.has(localStorage.getItem(REMEMBERED_SET))) menu.value = localStorage.getItem(REMEMBERED_SET);
    menu.addEventListener("change", () => {
      localStorage.setItem(REMEMBERED_SET, menu.value);
      this.#offer(menu.value);
    });
    this.#keep.addEventListener("change", () => this.#carryOver(editor.selected[0]?.label ?? UNKNOWN));
    editor.addEventListener("change", () => this.#update());
    this.#offer(menu.value);
  }

  /** Returns whether the digit is a label's. */
  press(digit) {
    if (digit < this.labels.length) this.apply(this.labels[digit]);
    return digit < this.labels.length;
  }

  apply(label) {
    this.#carryOver(label);
    relabel(this.editor, label);
  }

  #carryOver(label) {
    this.editor.newLabel = this.#keep.checked ? label : UNKNOWN;
    this.#update();
  }

  #offer(set) {
    const { editor } = this;
    this.labels = [UNKNOWN, ...this.colours.sets.get(set).map(({ name }) => name)];
    this.#chips = this.labels.map((label, index) => {
      const chip = stamp("label-chip");
      chip.name.textContent = chip.apply.title = label;
      chip.swatch.style.backgroundColor = this.colours.colour(label);
      Object.assign(chip.key, { textContent: index, hidden: index > 9 });
      chip.apply.onclick = () => this.apply(label);
      chip.eye.ariaLabel = chip.eye.title = `Hide all ${label}`;
      chip.eye.onclick = () => editor.setHidden(editor.hiddenLabels, [label], !editor.hiddenLabels.has(label));
      return chip;
    });
    byId("palette").replaceChildren(...this.#chips.map(({ root }) => root));
    editor.setHidden(editor.hiddenLabels, [...editor.hiddenLabels], false);
  }

  #update() {
    const { selected, hiddenLabels, newLabel } = this.editor;
    const inUse = new Set(selected.map(({ label }) => label));
    this.#chips.forEach(({ apply, eye }, index) => {
      apply.ariaPressed = inUse.has(this.labels[index]);
      eye.ariaPressed = hiddenLabels.has(this.labels[index]);
    });
    byId("new-label").textContent = this.#keep.checked ? `(${newLabel})` : "";
  }
}
