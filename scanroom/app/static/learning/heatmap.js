// The zoomable heatmap over the slide. A new one replaces the old only once it is drawn.

import { legendEntry } from "../viewer/overlays.js";

const TILE_PX = 256;

export class Heatmap {
  #items = [];
  #url = "";
  #opacity = 1;

  constructor(viewer, page) {
    Object.assign(this, { viewer, page });
    this.legend = viewer.element.querySelector('[data-part="legend"]');
  }

  set opacity(opacity) {
    this.#opacity = opacity;
    for (const item of this.#items) if (item.isShown) item.setOpacity(opacity);
  }

  /** `url` is that of a round's view, and `view` its name. */
  show(url, view) {
    if (url === this.#url) return;
    this.#url = url;
    const { grid, cellPx, finestPx } = this.page;
    const [width, height] = [grid.columns * finestPx, grid.rows * finestPx];
    const maxLevel = Math.ceil(Math.log2(Math.max(width, height)));
    const getTileUrl = (level, x, y) => `${url}/${maxLevel - level}/${x}/${y}.png`;
    const minLevel = Math.min(maxLevel, Math.log2(TILE_PX));
    const tileSource = new OpenSeadragon.TileSource({ width, height, tileSize: TILE_PX, minLevel, maxLevel });
    Object.assign(tileSource, { getTileUrl, hasTransparency: () => true });
    this.viewer.osd.addTiledImage({
      tileSource,
      width: (grid.columns * cellPx) / this.viewer.source.width,
      opacity: 0,
      preload: true,
      success: ({ item }) => {
        this.#items.push(item);
        if (url === this.#url) item.whenFullyLoaded(() => url === this.#url && this.#swap(item, view));
      },
    });
  }

  #swap(item, view) {
    if (!this.#items.includes(item)) return;
    for (const old of this.#items) if (old !== item) this.viewer.osd.world.removeItem(old);
    this.#items = [item];
    item.isShown = true;
    item.setOpacity(this.#opacity);
    const { classes, uncertainColours } = this.page;
    const named = classes.map(({ name, colour }) => ({ label: name, colour }));
    const doubts = ["Fairly sure", "Unsure", "Cannot decide"];
    const entries = {
      borders: [],
      classes: named,
      uncertainty: doubts.map((label, index) => ({ label, colour: uncertainColours[index] })),
    }[view] ?? [named[view.split("-")[1]]];
    this.legend.replaceChildren(...entries.map(legendEntry));
    this.legend.hidden = !entries.length;
    this.legend.dataset.drawn = this.#url;
  }
}
