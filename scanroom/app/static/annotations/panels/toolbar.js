// Which tool is in hand, and its options.

import { byId } from "../../shell/dom.js";

export class Toolbar {
  #buttons = [...document.querySelectorAll("[data-tool]")];

  constructor({ editor, stage, pointer, brushSize }, tools) {
    Object.assign(this, { editor, stage, pointer, brushSize, tools });
    for (const button of this.#buttons) button.addEventListener("click", () => this.#take(button));
    const fill = () => {
      stage.opacity = byId("fill").valueAsNumber;
      stage.repaint();
    };
    byId("fill").addEventListener("input", fill);
    fill();
    this.#take(this.#buttons[0]);
  }

  /** Returns whether the key is a tool's. */
  press(chord) {
    const button = this.#buttons.find((one) => one.getAttribute("aria-keyshortcuts") === chord);
    if (button) this.#take(button);
    return Boolean(button);
  }

  resize(factor) {
    this.brushSize.value = Math.round(this.brushSize.valueAsNumber * factor);
  }

  /** An open polygon is closed, not thrown away. */
  #take(chosen) {
    this.pointer.cancel();
    if (!this.pointer.tool?.confirm?.()) this.pointer.tool?.cancel?.();
    this.pointer.tool = this.tools[chosen.dataset.tool];
    for (const button of this.#buttons) button.ariaPressed = button === chosen;
    this.brushSize.closest("label").hidden = !this.pointer.tool.hasSize;
    this.stage.canvas.dataset.cursor = "crosshair";
    byId("hint").textContent = byId("hint").title = chosen.dataset.hint;
    this.editor.hover(null);
    this.stage.refresh();
  }
}
