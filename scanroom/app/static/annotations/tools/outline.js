// Tools that draw an outline: freehand, polygon and hole.

import { enclosed } from "../model/clipping.js";
import { stopwatch } from "../model/clock.js";
import { create, extend, subtract } from "../model/operations.js";
import { areaOf, distance } from "../model/shapes.js";
import { emphasise, handle, trace } from "../stage/paint.js";

const TREMOR_PX = 0.7;
const SLIP_PX2 = 12;

/** With Shift the outline joins the selected region, and with Alt it is cut out. */
function finish(editor, points, { px, shift, alt }, seconds, tolerance) {
  const geometry = enclosed(points, tolerance);
  if (!geometry || areaOf(geometry) < SLIP_PX2 * px * px) return;
  const host = shift && editor.selected.find(({ area }) => area);
  if (alt) subtract(editor, "cut", geometry, seconds);
  else if (host) extend(editor, host, geometry, seconds);
  else create(editor, geometry, seconds);
}

function paintLine(context, coordinates, px, view) {
  emphasise(context, trace({ type: "LineString", coordinates }, px, view), px);
}

export const freehandTool = ({ editor }, forced = {}) => ({
  draws: true,
  down(start) {
    const points = [start.point];
    const seconds = stopwatch();
    return {
      move: ({ point }) => points.push(point),
      up: () => finish(editor, points, { ...start, ...forced }, seconds(), TREMOR_PX * start.px),
      paint: (context, px, view) => paintLine(context, points, px, view),
    };
  },
});

export const holeTool = (page) => freehandTool(page, { alt: true });

/** Each tap sets a corner, and dragging pans. A tap on the first or the last corner closes it. */
export function polygonTool({ editor }) {
  let draft = null;

  function close() {
    if (!(draft?.points.length > 2)) return false;
    finish(editor, draft.points, draft.start, draft.seconds(), 0);
    draft = null;
    return true;
  }

  function tap(at) {
    draft ??= { start: at, points: [], seconds: stopwatch() };
    const ends = [draft.points[0], draft.points.at(-1)];
    if (ends.some((end) => end && distance(end, at.point) < at.reach)) close();
    else draft.points.push(at.point);
  }

  return {
    draws: true,
    down: (at) => ({ pans: true, tap: () => tap(at) }),
    confirm: close,
    /** Returns whether there was a corner to take back. */
    stepBack() {
      const corner = draft?.points.pop();
      if (!draft?.points.length) draft = null;
      return Boolean(corner);
    },
    cancel() {
      const had = Boolean(draft);
      draft = null;
      return had;
    },
    paint(context, px, view, at) {
      if (!draft) return;
      paintLine(context, at ? [...draft.points, at.point] : draft.points, px, view);
      draft.points.forEach((point, index) => handle(context, point, px, index ? 3.5 : 6));
    },
  };
}
