// Labels drawn over the slide, and the clicks and strokes that give them. Places are in cells.

import { cleared, surfaceOver } from "../viewer/surface.js";

const BRUSH_PX = 14;
const DOTS_BELOW_PX = 9;
const LABELLING_FROM_PX = 4;
const CLOSE_UP_PX = 40;

export class Marks {
  /** "click", "paint", "erase" or "move". */
  tool = "move";
  label = 0;
  #labels = new Map();
  #strokes = new Set();
  #stroke = null;
  #ring = null;

  /** `onStroke` takes {points, radius, label}, and resolves once the server has answered. */
  constructor(viewer, page, onStroke) {
    Object.assign(this, { osd: viewer.osd, page, onStroke });
    this.cellsPerUnit = viewer.source.width / page.cellPx;
    this.canvas = surfaceOver(this.osd, "marks");
    this.osd.addHandler("update-viewport", () => this.#draw());
    this.osd.addHandler("canvas-press", (event) => this.#press(event));
    this.osd.addHandler("canvas-drag", (event) => this.#drag(event));
    this.osd.addHandler("canvas-drag-end", (event) => (event.preventDefaultAction = this.#isBrush));
    this.osd.addHandler("canvas-release", () => this.#release());
    this.osd.addHandler("canvas-pinch", () => this.#abandon());
    this.osd.addHandler("canvas-click", (event) => this.#click(event));
    this.osd.addHandler("canvas-double-click", (event) => {
      event.preventDefaultAction = this.tool !== "move";
    });
  }

  apply(changes) {
    for (const { cell, label, outline } of changes) {
      if (label === null) this.#labels.delete(cell);
      else this.#labels.set(cell, { ...this.#place(cell), label, outline });
    }
    this.canvas.dataset.labels = this.#labels.size;
    this.#draw();
  }

  /** Go to a superpixel, and ring it. */
  visit(cell) {
    const { x, y } = this.#place(cell);
    this.#ring = { x: x + 0.5, y: y + 0.5 };
    this.#closeUp(this.#ring);
  }

  get #isBrush() {
    return ["paint", "erase"].includes(this.tool) && this.#pxPerCell >= LABELLING_FROM_PX;
  }

  get #pxPerCell() {
    const { viewport } = this.osd;
    return (viewport.getZoom(true) * viewport.getContainerSize().x) / this.cellsPerUnit;
  }

  #place(cell) {
    const { columns } = this.page.grid;
    return { x: cell % columns, y: Math.floor(cell / columns) };
  }

  #at(position) {
    const { x, y } = this.osd.viewport.pointFromPixel(position, true);
    return [x * this.cellsPerUnit, y * this.cellsPerUnit];
  }

  #closeUp({ x, y }) {
    const { viewport } = this.osd;
    const zoom = (CLOSE_UP_PX * this.cellsPerUnit) / viewport.getContainerSize().x;
    viewport.panTo(new OpenSeadragon.Point(x, y).divide(this.cellsPerUnit));
    viewport.zoomTo(Math.max(zoom, viewport.getZoom()));
    this.#draw();
  }

  #click({ quick, position }) {
    if (!quick || this.tool === "move" || this.#isBrush) return;
    const [x, y] = this.#at(position);
    // From afar nobody can see what they would be labelling, so a click goes closer.
    if (this.#pxPerCell < DOTS_BELOW_PX) this.#closeUp({ x, y });
    else this.#send({ points: [[x, y]], radius: 0, label: this.label });
  }

  #press({ position }) {
    if (!this.#isBrush || this.#stroke) return;
    const label = this.tool === "erase" ? null : this.label;
    this.#stroke = { points: [this.#at(position)], radius: BRUSH_PX / 2 / this.#pxPerCell, label };
    this.#strokes.add(this.#stroke);
    this.#draw();
  }

  #drag(event) {
    if (!this.#stroke) return;
    event.preventDefaultAction = true;
    this.#stroke.points.push(this.#at(event.position));
    this.#draw();
  }

  #release() {
    if (this.#stroke) this.#send(this.#stroke);
    this.#stroke = null;
  }

  #abandon() {
    this.#strokes.delete(this.#stroke);
    this.#stroke = null;
  }

  /** The stroke stays on screen until the superpixels under it come back. */
  async #send(stroke) {
    this.#strokes.add(stroke);
    this.#ring = null;
    this.#draw();
    await this.onStroke(stroke);
    this.#strokes.delete(stroke);
    this.#draw();
  }

  #draw() {
    const pen = cleared(this.canvas, this.osd);
    const scale = this.#pxPerCell;
    const [left, top] = this.#at(new OpenSeadragon.Point(0, 0));
    const [right, bottom] = this.#at(this.osd.viewport.getContainerSize());
    pen.scale(scale * devicePixelRatio, scale * devicePixelRatio);
    pen.translate(-left, -top);
    pen.lineJoin = pen.lineCap = "round";
    const ink = (path, colour, widthPx) => {
      Object.assign(pen, { strokeStyle: colour, lineWidth: widthPx / scale });
      pen.stroke(path);
    };

    const paths = this.page.classes.map(() => new Path2D());
    for (const mark of this.#labels.values()) {
      if (mark.x < left - 2 || mark.x > right + 1 || mark.y < top - 2 || mark.y > bottom + 1) continue;
      const middle = [mark.x + 0.5, mark.y + 0.5];
      paths[mark.label].addPath(scale < DOTS_BELOW_PX ? line([middle]) : this.#border(mark));
    }
    const widthPx = scale < DOTS_BELOW_PX ? 5 : 2.5;
    for (const path of paths) ink(path, "#1c2733", widthPx + 2.5);
    paths.forEach((path, label) => ink(path, this.page.classes[label].colour, widthPx));

    for (const { points, radius, label } of this.#strokes) {
      const colour = `${this.page.classes[label]?.colour ?? "#ffffff"}b0`;
      ink(line(points), colour, Math.max(2 * radius * scale, 6));
    }
    if (this.#ring) {
      const ring = new Path2D();
      ring.arc(this.#ring.x, this.#ring.y, 1.2, 0, 2 * Math.PI);
      ink(ring, "#1c2733", 4);
      ink(ring, "#fff", 2);
    }
  }

  #border(mark) {
    const { x, y, outline } = mark;
    const corner = (_, n) => [x, y].map((at, axis) => at + (outline[2 * n + axis] + 0.5) / this.page.outlinePx);
    if (!mark.border) {
      mark.border = line(Array.from({ length: outline.length / 2 }, corner));
      mark.border.closePath();
    }
    return mark.border;
  }
}

function line(points) {
  const path = new Path2D();
  // A line of no length is not drawn at all, and a click should leave a dot.
  path.moveTo(points[0][0] + 0.01, points[0][1]);
  for (const [x, y] of points) path.lineTo(x, y);
  return path;
}
