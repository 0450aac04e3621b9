// Regions are painted once into tiles, so that panning only copies bitmaps however many there are.

import { grown, overlaps } from "../model/shapes.js";

const SIDE = 512;
const MARGIN = 16;

export class Tiles {
  /** Canvas pixels per level-0 pixel. */
  scale = 0;
  #tiles = new Map();

  /** `paint(context, box, px)` returns false if it left the tile empty. */
  constructor(paint) {
    this.paint = paint;
  }

  rescale(scale) {
    this.scale = scale;
    this.#tiles.clear();
  }

  /** Forget the tiles that these regions touch, or all of them. */
  forget(regions) {
    for (const [key, { box }] of this.#tiles) {
      const near = grown(box, (MARGIN * devicePixelRatio) / this.scale);
      if (!regions || regions.some((region) => overlaps(region.box, near))) this.#tiles.delete(key);
    }
  }

  /** Cover `view`, a box in level-0 pixels, which `matrix` maps to the canvas. */
  draw(context, matrix, view) {
    const { a, b, c, d, e, f } = matrix.scale(1 / this.scale);
    // Whole-pixel offsets and an exact scale of 1 keep the copy sharp, and off the slow path.
    const snapped = [a, b, c, d].map((value) => (Math.abs(value - Math.round(value)) < 1e-9 ? Math.round(value) : value));
    context.setTransform(...snapped, Math.round(e), Math.round(f));
    const [left, top, right, bottom] = view.map((edge) => Math.floor((edge * this.scale) / SIDE));
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) {
        const { canvas } = this.#tile(column, row);
        if (canvas) context.drawImage(canvas, column * SIDE, row * SIDE);
      }
    }
    const kept = 3 * (right - left + 2) * (bottom - top + 2);
    for (const key of [...this.#tiles.keys()].slice(0, -kept)) this.#tiles.delete(key);
  }

  /** The map is kept in order of use, so that the oldest tile goes first. */
  #tile(column, row) {
    const key = `${column},${row}`;
    const tile = this.#tiles.get(key) ?? this.#painted(column, row);
    this.#tiles.delete(key);
    this.#tiles.set(key, tile);
    return tile;
  }

  #painted(column, row) {
    const box = [column, row, column + 1, row + 1].map((edge) => (edge * SIDE) / this.scale);
    const canvas = new OffscreenCanvas(SIDE, SIDE);
    const context = canvas.getContext("2d");
    context.setTransform(this.scale, 0, 0, this.scale, -column * SIDE, -row * SIDE);
    return { box, canvas: this.paint(context, box, devicePixelRatio / this.scale) ? canvas.transferToImageBitmap() : null };
  }
}
