// Paints shapes on a canvas whose transform maps level-0 pixels to it. `px` is one screen pixel there.

import { grown, isArea, overlaps, pathsOf } from "../model/shapes.js";

const INK = "#10202f";
const SPECK_PX = 3;

/** A path without the vertices that would not show: those too close, and runs far outside `box`. */
export function trace(geometry, px, [left, top, right, bottom]) {
  const side = (point) => (point[0] < left) | ((point[0] > right) << 1) | ((point[1] < top) << 2) | ((point[1] > bottom) << 3);
  const traced = new Path2D();
  for (const path of pathsOf(geometry)) {
    let last = path[0];
    if (path.length === 1) {
      traced.moveTo(last[0] + 4 * px, last[1]);
      traced.arc(last[0], last[1], 4 * px, 0, 2 * Math.PI);
      continue;
    }
    traced.moveTo(last[0], last[1]);
    for (let i = 1; i < path.length; i++) {
      const point = path[i], next = path[i + 1];
      const close = Math.abs(point[0] - last[0]) + Math.abs(point[1] - last[1]) < 2 * px;
      if (next && (close || side(last) & side(point) & side(next))) continue;
      traced.lineTo(point[0], point[1]);
      last = point;
    }
  }
  return traced;
}

export function stroke(context, path, colour, width) {
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.stroke(path);
}

/** An outline that stands out on any stain. */
export function emphasise(context, path, px, colour = "#fff") {
  stroke(context, path, INK, 4.5 * px);
  stroke(context, path, colour, 2 * px);
}

export function handle(context, [x, y], px, size = 3.5) {
  const circle = new Path2D();
  circle.arc(x, y, size * px, 0, 2 * Math.PI);
  context.fillStyle = "#fff";
  context.fill(circle);
  stroke(context, circle, INK, 1.5 * px);
}

/** Upright text above a point, whatever the slide's rotation. */
export function caption(context, text, [x, y]) {
  const at = context.getTransform().transformPoint({ x, y });
  context.save();
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, at.x, at.y);
  context.font = "600 13px system-ui, sans-serif";
  context.textAlign = "center";
  const width = context.measureText(text).width + 10;
  context.fillStyle = INK;
  context.fillRect(-width / 2, -28, width, 20);
  context.fillStyle = "#fff";
  context.fillText(text, 0, -13);
  context.restore();
}

function shapesIn(regions, box, px) {
  const near = grown(box, 8 * px);
  return regions.filter((region) => overlaps(region.box, near)).map((region) => {
    const [left, top, right, bottom] = region.box;
    if (region.area && Math.max(right - left, bottom - top) < SPECK_PX * px) return { region };
    return { region, path: trace(region.geometry, px, near) };
  });
}

/**
 * Paint one tile; false if it stays empty. Counted labels are filled opaque and then faded together,
 * so that each spot shows only the label that the score gives it.
 */
export function paintTile(context, box, px, { editor, labels, overlays, opacity }) {
  const own = shapesIn(editor.layer.stack, box, px).filter(({ region }) => editor.shows(region));
  const others = [...overlays.values()].map(({ layer, dash }) => ({ dash, shapes: shapesIn(layer.stack, box, px) }));
  if (!own.length && others.every(({ shapes }) => !shapes.length)) return false;
  context.lineJoin = "round";
  const fill = ({ region, path }) => {
    context.fillStyle = labels.colour(region.label);
    if (path && isArea(region.geometry)) context.fill(path, "evenodd");
  };
  const outline = ({ region, path }, width) => {
    if (path) return stroke(context, path, labels.edge(region.label), width * px);
    context.fillStyle = labels.edge(region.label);
    context.fillRect(region.box[0], region.box[1], SPECK_PX * px, SPECK_PX * px);
  };
  if (opacity) {
    own.filter(({ region }) => labels.counts(region.label)).forEach(fill);
    context.globalAlpha = opacity;
    context.globalCompositeOperation = "destination-in";
    context.fillRect(box[0] - px, box[1] - px, box[2] - box[0] + 2 * px, box[3] - box[1] + 2 * px);
    context.globalCompositeOperation = "source-over";
    context.globalAlpha = opacity / 2;
    own.filter(({ region }) => !labels.counts(region.label)).forEach(fill);
    context.globalAlpha = 1;
  }
  for (const shape of own) outline(shape, shape.region.suggested ? 1 : 2);
  context.lineCap = "round";
  for (const { dash, shapes } of others) {
    context.setLineDash(dash.map((length) => length * px));
    for (const shape of shapes) {
      if (shape.path) emphasise(context, shape.path, px, labels.colour(shape.region.label));
      else outline(shape);
    }
  }
  context.setLineDash([]);
  for (const { region, path } of own) {
    if (path && editor.selection.has(region.key)) emphasise(context, path, px);
  }
  return true;
}
