// Selects, moves and reshapes regions. Dragging anywhere else pans.

import { stopwatch } from "../model/clock.js";
import { boxOf, distance, encloses, isAt, moved, nearestEdge, nearestVertex, overlaps, pathsOf, spliced } from "../model/shapes.js";
import { emphasise, handle, trace } from "../stage/paint.js";

const HANDLE_GAP_PX = 9;
const DOUBLE_TAP_MS = 400;
const MAX_PREVIEWS = 300;

function pick(editor, at) {
  const region = editor.regionAt(at.point, at.reach);
  if (!at.shift) editor.select(region ? [region] : []);
  else if (region) editor.toggle(region);
}

function boxGesture(editor, start) {
  let box;
  return {
    tap: () => pick(editor, start),
    move: (at) => (box = boxOf([[start.point, at.point]])),
    up() {
      const inside = editor.visible.filter((region) => encloses(box, region.box));
      editor.select(start.shift ? [...editor.selected, ...inside] : inside);
    },
    paint(context, px) {
      const outline = new Path2D();
      outline.rect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
      emphasise(context, outline, px / 2);
    },
  };
}

function moveGesture(editor, start) {
  const regions = editor.selected;
  const seconds = stopwatch();
  let shift;
  const shifted = ({ geometry }) => moved(geometry, ...shift);
  return {
    tap: () => pick(editor, start),
    move: ({ point }) => (shift = [point[0] - start.point[0], point[1] - start.point[1]]),
    up: () => editor.commit("moved", regions.map((region) => [region, { geometry: shifted(region) }]), seconds()),
    paint(context, px, view) {
      for (const region of regions.slice(0, MAX_PREVIEWS)) emphasise(context, trace(shifted(region), px, view), px);
    },
  };
}

/** Drags the vertex at `place`, or with a `count` of 0 a new one there. */
function vertexGesture(editor, region, place, count, tap) {
  const seconds = stopwatch();
  let geometry;
  return {
    tap,
    move: ({ point }) => (geometry = spliced(region.geometry, place, count, [point])),
    up: () => editor.commit("reshaped", [[region, { geometry }]], seconds()),
    paint: (context, px, view) => emphasise(context, trace(geometry, px, view), px),
  };
}

export const boxTool = ({ editor }) => ({ down: (at) => boxGesture(editor, at) });

export function selectTool({ editor, stage }) {
  let lastTap = { ms: -Infinity };
  const sole = () => (editor.selection.size === 1 && editor.shows(editor.selected[0]) ? editor.selected[0] : null);

  /** A region that is a few pixels on screen is all vertices, and could not be moved otherwise. */
  function grip(at) {
    const region = sole();
    if (!region || distance(region.box.slice(0, 2), region.box.slice(2)) < 4 * at.reach) return {};
    const vertex = nearestVertex(region.geometry, at.point, at.reach);
    return { region, vertex, edge: vertex ? null : nearestEdge(region.geometry, at.point, at.reach) };
  }

  /** Someone who drags a region that runs off the screen means to pan. */
  function canMove(at) {
    const { view } = stage;
    const under = ({ box, geometry }) => encloses(view, box) && isAt(geometry, at.point, at.reach);
    return editor.selected.some((region) => editor.shows(region) && under(region));
  }

  function tapVertex(region, vertex, at) {
    const twice = performance.now() - lastTap.ms < DOUBLE_TAP_MS && distance(lastTap.point, at.point) < at.reach;
    lastTap = { ms: twice ? -Infinity : performance.now(), point: at.point };
    const geometry = (twice || at.alt) && spliced(region.geometry, vertex, 1, []);
    if (geometry) editor.commit("reshaped", [[region, { geometry }]]);
  }

  return {
    down(at) {
      if (at.shift) return boxGesture(editor, at);
      const { region, vertex, edge } = grip(at);
      if (vertex) return vertexGesture(editor, region, vertex, 1, () => tapVertex(region, vertex, at));
      if (edge) return vertexGesture(editor, region, edge, 0);
      return canMove(at) ? moveGesture(editor, at) : { pans: true, tap: () => pick(editor, at) };
    },
    cursor(at) {
      const { vertex, edge } = grip(at);
      return vertex ? "pointer" : edge ? "copy" : canMove(at) ? "move" : "grab";
    },
    paint(context, px, view) {
      const region = sole();
      for (const path of region && !stage.blank ? pathsOf(region.geometry) : []) {
        let last = [Infinity, Infinity];
        for (const point of path) {
          if (!overlaps(view, [...point, ...point]) || distance(point, last) < HANDLE_GAP_PX * px) continue;
          handle(context, point, px);
          last = point;
        }
      }
    },
  };
}
