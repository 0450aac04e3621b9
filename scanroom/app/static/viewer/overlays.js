// One image at a time over the slide, with its legend.

import { element } from "../shell/dom.js";

const FADES_BELOW_UM_PER_PX = 3;
const FAINTEST = 0.4;

export class Overlays {
  #items = new Map();
  #shown = "";
  #last;
  #fade = 1;

  constructor(osd, source, part, say) {
    Object.assign(this, { osd, source, say });
    this.all = source.overlays ?? [];
    [this.menu, this.opacity, this.legend] = ["overlay", "opacity", "legend"].map(part);
    this.#last = this.all[0]?.name ?? "";
    part("overlays").hidden = !this.all.length;
    this.menu.append(...this.all.map(({ title, name }) => new Option(title, name)));
    this.menu.addEventListener("change", () => this.show(this.menu.value));
    // Hand the keys back to the page after a pick with the mouse, but not while one is tabbing.
    this.menu.addEventListener("pointerdown", () => {
      this.menu.addEventListener("change", () => this.menu.blur(), { once: true });
    });
    this.opacity.addEventListener("input", () => this.#paint());
  }

  show(name) {
    const overlay = this.all.find((other) => other.name === name);
    this.menu.value = this.#shown = overlay ? name : "";
    this.#last = this.#shown || this.#last;
    this.legend.replaceChildren(...(overlay?.legend ?? []).map(legendEntry));
    this.legend.hidden = !this.legend.children.length;
    if (overlay && !this.#items.has(name)) this.#load(overlay);
    this.#paint();
  }

  toggle() {
    this.show(this.#shown ? "" : this.#last);
  }

  step(by) {
    const names = ["", ...this.all.map(({ name }) => name)];
    this.show(names.at((names.indexOf(this.#shown) + by) % names.length));
  }

  /** Close up, the cells matter more than the colour over them. */
  fadeFor(umPerScreenPx) {
    this.#fade = Math.min(1, Math.max(FAINTEST, umPerScreenPx / FADES_BELOW_UM_PER_PX));
    this.#paint();
  }

  async #load({ name, title, url, um_per_px }) {
    this.#items.set(name, null);
    const image = Object.assign(new Image(), { src: url });
    try {
      await image.decode();
    } catch {
      // Bare tissue under a legend would read as "nothing found".
      this.#items.delete(name);
      if (this.#shown === name) this.show("");
      this.say(`The overlay "${title}" could not be loaded.`);
      return;
    }
    this.osd.addTiledImage({
      tileSource: { type: "image", url, buildPyramid: false },
      width: (image.naturalWidth * um_per_px) / (this.source.width * this.source.mpp),
      opacity: 0,
      success: ({ item }) => {
        this.#items.set(name, item);
        this.#paint();
      },
    });
  }

  #paint() {
    for (const [name, item] of this.#items) {
      item?.setOpacity(name === this.#shown ? this.opacity.value * this.#fade : 0);
    }
    this.legend.dataset.drawn = this.#items.get(this.#shown) ? this.#shown : "";
  }
}

export function legendEntry({ label, colour }) {
  const swatch = element("i");
  swatch.style.backgroundColor = colour;
  return element("li", {}, swatch, label);
}
