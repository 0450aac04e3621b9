// The menu of a right click or long press.

import { byId, element } from "../../shell/dom.js";
import { counted } from "../../shell/words.js";

const OFFERED = ["accept", "details", "copy", "paste", "merge", "split", "fill", "zoom", "hide", "show", "history", "remove"];

export class Menu {
  #menu = byId("region-menu");

  constructor(page, commands) {
    Object.assign(this, { page, commands });
    this.#menu.addEventListener("contextmenu", (event) => event.preventDefault());
    this.#menu.addEventListener("keydown", (event) => this.#onKey(event));
    const closeIfOutside = ({ target }) => this.#menu.contains(target) || (this.#menu.hidden = true);
    for (const type of ["pointerdown", "wheel"]) document.addEventListener(type, closeIfOutside, { capture: true, passive: true });
  }

  /** It acts on the selection if `region` is part of that, and else on `region` alone. */
  open(region, [x, y], point) {
    const { editor, palette, labels } = this.page;
    if (region && !editor.selection.has(region.key)) editor.select([region]);
    const labelItems = (editor.selection.size ? palette.labels : []).map((label, index) => {
      const swatch = element("i", { className: "chip-swatch" });
      swatch.style.backgroundColor = labels.colour(label);
      return this.#item([swatch, label], index < 10 && String(index), () => palette.apply(label));
    });
    const commands = OFFERED.map((name) => this.commands[name]).filter(({ applies }) => applies());
    if (!commands.length) return;
    const heading = labelItems.length ? [element("p", { ariaHidden: true }, `Label ${counted(editor.selection.size, "region")}`)] : [];
    this.#menu.replaceChildren(
      ...heading,
      ...labelItems,
      ...(labelItems.length ? [element("hr")] : []),
      ...commands.map(({ title, keys, run }) => this.#item([title], keys[0], () => run(point))),
    );
    this.#menu.hidden = false;
    const { width, height } = this.#menu.getBoundingClientRect();
    this.#menu.style.left = `${Math.max(4, Math.min(x + 2, innerWidth - width - 4))}px`;
    this.#menu.style.top = `${Math.max(4, Math.min(y + 2, innerHeight - height - 4))}px`;
    this.#menu.querySelector("button").focus({ preventScroll: true });
  }

  #item(content, key, run) {
    const onclick = () => {
      this.#close();
      run();
    };
    const hint = key ? [element("kbd", { ariaHidden: true }, key)] : [];
    return element("button", { type: "button", role: "menuitem", onclick }, ...content, ...hint);
  }

  #close() {
    this.#menu.hidden = true;
    this.page.stage.osd.canvas.focus({ preventScroll: true });
  }

  #onKey(event) {
    const items = [...this.#menu.querySelectorAll("button")];
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const keyed = items.find((item) => item.querySelector("kbd")?.textContent.toLowerCase() === event.key.toLowerCase());
    event.stopPropagation();
    if (by) items.at((items.indexOf(document.activeElement) + by) % items.length).focus();
    else if (keyed && !event.ctrlKey && !event.metaKey) keyed.click();
    else if (event.key === "Escape" || event.key === "Tab") this.#close();
    else return;
    event.preventDefault();
  }
}
