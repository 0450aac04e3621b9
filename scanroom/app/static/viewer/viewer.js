// The slide viewer, in the frame of templates/slide/_viewer.html.
// It needs no name or id of the slide, so a blinded reader gets the same one.

import { isTyping, send } from "../shell/http.js";
import { Overlays } from "./overlays.js";
import { showScale, UM_PER_PX_AT_1X } from "./scale.js";

const TILE_PX = 256;
const ZOOM_STEP = 1.6;
const PAN_STEP = 0.3;
const SMALLEST_FIELD_UM = 450;

/**
 * `source`, or the URL that serves it, is {width, height, mpp, tiles, overlays}: the size in level-0
 * pixels, µm per pixel or null, a URL with {level}, {x} and {y} in it, and a list of
 * {name, title, url, um_per_px, legend}. If the URL is refused, the frame says why and this rejects.
 */
export async function openViewer(element, source) {
  try {
    const viewer = new Viewer(element, typeof source === "string" ? await send(source) : source);
    await new Promise((resolve) => viewer.osd.addOnceHandler("open", resolve));
    return viewer;
  } catch (error) {
    element.querySelector(".viewer-bar").hidden = true;
    say(element, error.message);
    throw error;
  }
}

function say(element, text) {
  const message = element.querySelector('[data-part="message"]');
  message.textContent = text;
  message.hidden = !text;
}

class Viewer {
  /** Set this to false on a page that has its own use for the keys. */
  shortcuts = true;
  #mark = Object.assign(document.createElement("div"), { className: "viewer-mark" });

  constructor(element, source) {
    const part = (name) => element.querySelector(`[data-part="${name}"]`);
    this.element = element;
    this.source = source;
    /** The OpenSeadragon instance. Its first item is the slide, one viewport unit wide. */
    this.osd = createOsd(part("canvas"), source);
    this.osd.canvas.setAttribute("role", "application");
    this.osd.canvas.setAttribute("aria-label", "Slide. Arrow keys move it; plus and minus zoom.");
    this.overlays = new Overlays(this.osd, source, part, (text) => say(element, text));
    /** Resolves once the first view is drawn. */
    this.tilesOnScreen = this.#firstView();

    this.osd.addOnceHandler("open", () => this.osd.viewport.fitBounds(this.#scannedArea, true));
    for (const name of ["open", "animation", "after-resize"]) {
      this.osd.addHandler(name, () => {
        showScale(part("scale"), this.umPerScreenPx);
        this.overlays.fadeFor(this.umPerScreenPx);
      });
    }
    this.osd.addHandler("tile-load-failed", () => {
      say(element, "Part of the slide could not be loaded. Reload the page before judging it.");
    });
    // The keys are handled below, wherever the focus is; OpenSeadragon's own would also flip it.
    for (const name of ["canvas-key", "canvas-key-press"]) {
      this.osd.addHandler(name, (event) => (event.preventDefaultAction = true));
    }
    for (const button of element.querySelectorAll("[data-zoom]")) {
      button.hidden = !source.mpp && Number(button.dataset.zoom) > 0;
      button.addEventListener("click", () => this.zoom(button.dataset.zoom));
    }
    document.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** Some formats place the scan in a corner of a much larger canvas. */
  get #scannedArea() {
    const { width, height, bounds = [0, 0, width, height] } = this.source;
    return new OpenSeadragon.Rect(...bounds.map((px) => px / width));
  }

  get umPerScreenPx() {
    const screenPx = this.osd.viewport.getZoom(true) * this.osd.viewport.getContainerSize().x;
    return this.source.mpp && (this.source.mpp * this.source.width) / screenPx;
  }

  /** "fit", "in", "out", or an objective's power such as 20. */
  zoom(to) {
    const { viewport } = this.osd;
    if (to === "fit") viewport.fitBounds(this.#scannedArea);
    else if (to === "in" || to === "out") viewport.zoomBy(ZOOM_STEP ** (to === "in" ? 1 : -1));
    else viewport.zoomTo((viewport.getZoom(true) * this.umPerScreenPx * to) / UM_PER_PX_AT_1X);
    viewport.applyConstraints();
  }

  /** Frame a box, [x, y, width, height] in µm, with some tissue around it, and outline it. */
  jumpTo(boxUm) {
    const slideUm = this.source.width * this.source.mpp;
    const box = new OpenSeadragon.Rect(...boxUm.map((um) => um / slideUm));
    const [width, height] = [box.width, box.height].map((side) =>
      Math.max(side * 1.3, SMALLEST_FIELD_UM / slideUm),
    );
    const { x, y } = box.getCenter();
    this.osd.viewport.fitBounds(new OpenSeadragon.Rect(x - width / 2, y - height / 2, width, height));
    if (this.osd.getOverlayById(this.#mark)) this.osd.updateOverlay(this.#mark, box);
    else this.osd.addOverlay(this.#mark, box);
  }

  /** An overlay's name, or "" for none. */
  showOverlay(name) {
    this.overlays.show(name);
  }

  async #firstView() {
    await new Promise((resolve) => this.osd.addOnceHandler("open", resolve));
    await new Promise((resolve) => this.osd.addOnceHandler("tile-loaded", resolve));
    await new Promise((resolve) => this.osd.world.getItemAt(0).whenFullyLoaded(resolve));
    await new Promise(requestAnimationFrame);
    this.element.dataset.ready = "";
  }

  #onKey(event) {
    const { viewport } = this.osd;
    const pan = (x, y) => {
      const { width, height } = viewport.getBounds();
      viewport.panBy(new OpenSeadragon.Point(x * width, y * height).times(PAN_STEP));
      viewport.applyConstraints();
    };
    const action = {
      "+": () => this.zoom("in"),
      "=": () => this.zoom("in"),
      "-": () => this.zoom("out"),
      f: () => this.zoom("fit"),
      o: () => this.overlays.toggle(),
      "]": () => this.overlays.step(1),
      "[": () => this.overlays.step(-1),
      arrowleft: () => pan(-1, 0),
      arrowright: () => pan(1, 0),
      arrowup: () => pan(0, -1),
      arrowdown: () => pan(0, 1),
    }[event.key.toLowerCase()];
    const arrowInInput = event.key.startsWith("Arrow") && event.target.matches("input");
    if (!action || !this.shortcuts || isTyping(event) || arrowInInput) return;
    event.preventDefault();
    action();
  }
}

function createOsd(element, { width, height, tiles }) {
  const getTileUrl = (level, x, y) =>
    tiles.replace("{level}", level).replace("{x}", x).replace("{y}", y);
  const maxLevel = Math.ceil(Math.log2(Math.max(width, height)));
  // Below this level the whole slide is smaller than one tile.
  const minLevel = Math.min(maxLevel, Math.log2(TILE_PX));
  return OpenSeadragon({
    element,
    tileSources: { width, height, tileSize: TILE_PX, minLevel, maxLevel, getTileUrl },
    drawer: "canvas",
    showNavigationControl: false,
    showNavigator: true,
    navigatorSizeRatio: 0.16,
    navigatorAutoFade: false,
    navigatorBackground: "#fff",
    navigatorBorderColor: "#b9c3cd",
    navigatorDisplayRegionColor: "#17598c",
    animationTime: matchMedia("(prefers-reduced-motion)").matches ? 0 : 0.35,
    immediateRender: true,
    maxTilesPerFrame: 8,
    imageLoaderLimit: 6,
    maxImageCacheCount: 600,
    tileRetryMax: 2,
    tileRetryDelay: 1000,
    maxZoomPixelRatio: 4,
    minZoomImageRatio: 0.8,
    zoomPerScroll: 1.35,
    gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
    gestureSettingsPen: { clickToZoom: false },
  });
}
