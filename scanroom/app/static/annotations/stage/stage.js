// The canvas over the slide: keeps in step with the viewer, and converts between screen and slide.

import { cleared, surfaceOver } from "../../viewer/surface.js";
import { boxOf, centreOf, encloses, grown, isLine, overlaps } from "../model/shapes.js";
import { caption, emphasise, paintTile, trace } from "./paint.js";
import { Tiles } from "./tiles.js";

const ZOOM_REST_MS = 120;
const MAX_STRETCH = 2;
const MAX_CAPTIONS = 100;

export class Stage {
  /** Colleagues' layers by owner, each {layer, dash}. */
  overlays = new Map();
  opacity = 0;
  blank = false;
  /** A version that is not in the layer, such as one from the history. */
  ghost = null;
  /** Paints the tool's work in progress. */
  onTop = () => {};
  #tiles = new Tiles((context, box, px) => paintTile(context, box, px, this));
  #rulers = [];
  #frame = 0;
  #rest = 0;

  constructor(osd, editor, labels, units) {
    Object.assign(this, { osd, editor, labels, units });
    this.canvas = surfaceOver(osd, "drawing-surface");
    osd.addHandler("update-viewport", () => this.#draw());
    editor.addEventListener("change", ({ detail }) => this.repaint(detail));
    labels.addEventListener("change", () => this.repaint());
    editor.addEventListener("hover", () => this.refresh());
    this.repaint();
  }

  /** From level-0 pixels to the viewer's CSS pixels. */
  get matrix() {
    const span = 2 ** 16;
    const at = (x, y) => this.#image.imageToViewerElementCoordinates(new OpenSeadragon.Point(x, y));
    const [origin, across, down] = [at(0, 0), at(span, 0), at(0, span)];
    const axes = [across.minus(origin), down.minus(origin)].flatMap(({ x, y }) => [x / span, y / span]);
    return new DOMMatrix([...axes, origin.x, origin.y]);
  }

  /** One screen pixel, in level-0 pixels. */
  get px() {
    const { a, b } = this.matrix;
    return 1 / Math.hypot(a, b);
  }

  /** The box of the slide that is on screen. */
  get view() {
    const { x: width, y: height } = this.osd.viewport.getContainerSize();
    return boxOf([this.toSlide([[0, 0], [width, 0], [0, height], [width, height]])]);
  }

  get #image() {
    return this.osd.world.getItemAt(0);
  }

  toSlide(spots) {
    const inverse = this.matrix.inverse();
    return spots.map(([x, y]) => inverse.transformPoint({ x, y })).map(({ x, y }) => [x, y]);
  }

  /** Move the slide so that what was at screen point `from` is at `to`, magnified by `factor`. */
  drag(from, to, factor = 1) {
    const { viewport } = this.osd;
    const at = ([x, y]) => viewport.pointFromPixel(new OpenSeadragon.Point(x, y));
    viewport.panBy(at(from).minus(at(to)), true);
    if (factor !== 1) viewport.zoomBy(factor, at(to), true);
    viewport.applyConstraints(true);
  }

  zoomTo(box) {
    const [left, top, right, bottom] = grown(box, 0.25 * Math.max(box[2] - box[0], box[3] - box[1], 200));
    this.osd.viewport.fitBoundsWithConstraints(this.#image.imageToViewportRectangle(left, top, right - left, bottom - top));
  }

  /** Bring a box on screen if it is not, and keep the magnification. */
  reveal(box) {
    if (encloses(this.view, box) || encloses(box, this.view)) return;
    this.osd.viewport.panTo(this.#image.imageToViewportCoordinates(...centreOf(box)));
  }

  /** Paint these regions again, or all. */
  repaint(regions = null) {
    this.#tiles.forget(regions);
    this.#rulers = this.editor.visible.filter(({ geometry }) => isLine(geometry));
    this.refresh();
  }

  showGhost(region) {
    this.ghost = region;
    this.refresh();
  }

  refresh() {
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const context = cleared(this.canvas, this.osd);
    const { px, view } = this;
    const matrix = new DOMMatrix().scale(devicePixelRatio).multiply(this.matrix);
    if (!this.blank) {
      this.#followZoom(devicePixelRatio / px);
      this.#tiles.draw(context, matrix, view);
    }
    context.setTransform(matrix);
    context.lineJoin = context.lineCap = "round";
    for (const region of [this.editor.hovered, this.ghost]) {
      if (region) emphasise(context, trace(region.geometry, px, grown(view, 8 * px)), px);
    }
    const rulers = this.blank ? [] : this.#rulers.filter(({ box }) => overlaps(box, view));
    for (const ruler of rulers.slice(0, MAX_CAPTIONS)) caption(context, this.units.size(ruler), centreOf(ruler.box));
    this.onTop(context, px, grown(view, 8 * px));
  }

  /** While a zoom is under way the tiles are stretched; they are painted sharp when it rests. */
  #followZoom(scale) {
    const stretch = Math.max(scale / this.#tiles.scale, this.#tiles.scale / scale);
    clearTimeout(this.#rest);
    if (stretch > MAX_STRETCH) this.#tiles.rescale(scale);
    else if (stretch > 1 + 1e-9) {
      this.#rest = setTimeout(() => {
        this.#tiles.rescale(scale);
        this.refresh();
      }, ZOOM_REST_MS);
    }
  }
}
