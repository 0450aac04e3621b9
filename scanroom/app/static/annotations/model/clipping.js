// Builds and combines areas with Clipper, on integers, where no stroke can break it.

import { Clipper, ClipType, EndType, FillRule, JoinType, PolyTree64 } from "../../vendor/clipper2-ts/index.js";
import { pathsOf } from "./shapes.js";

const STEPS_PER_PX = 100;

const toPath = (points) => points.map(([x, y]) => ({ x: Math.round(x * STEPS_PER_PX), y: Math.round(y * STEPS_PER_PX) }));
const toRing = (path) => [...path, path[0]].map(({ x, y }) => [x / STEPS_PER_PX, y / STEPS_PER_PX]);
const childrenOf = (node) => Array.from({ length: node.count }, (_, index) => node.child(index));

/** Outlines turning one way and holes the other, as the non-zero rule needs them. */
function wound(geometry) {
  const polygons = geometry.type === "Polygon" ? [pathsOf(geometry)] : geometry.coordinates;
  return polygons.flatMap((rings) =>
    rings.map(toPath).map((path, index) => (Clipper.isPositive(path) === !index ? path : path.reverse())),
  );
}

/** GeoJSON, or null if nothing is left. */
function solve(operation, subject, clip = null) {
  const tree = new PolyTree64();
  Clipper.booleanOpWithPolyTree(operation, subject, clip, tree, FillRule.NonZero);
  const polygons = [];
  const outlines = childrenOf(tree);
  for (const outline of outlines) {
    const holes = childrenOf(outline);
    polygons.push([outline, ...holes].map((node) => toRing(node.poly)));
    outlines.push(...holes.flatMap(childrenOf));
  }
  if (polygons.length > 1) return { type: "MultiPolygon", coordinates: polygons };
  return polygons.length ? { type: "Polygon", coordinates: polygons[0] } : null;
}

/** What a line encloses, without vertices that matter less than `tolerance`. */
export const enclosed = (points, tolerance) =>
  solve(ClipType.Union, [Clipper.ramerDouglasPeucker(toPath(points), tolerance * STEPS_PER_PX)]);

/** What a round brush covers along a line. */
export function swept(points, radius, tolerance) {
  const [delta, arc] = [radius * STEPS_PER_PX, tolerance * STEPS_PER_PX];
  // Thinning the line itself would cut off the far end of a stroke that scrubs to and fro.
  const outlines = Clipper.inflatePaths([toPath(points)], delta, JoinType.Round, EndType.Round, 2, arc);
  return solve(ClipType.Union, Clipper.ramerDouglasPeuckerPaths(outlines, arc));
}

export const union = (geometries) => solve(ClipType.Union, geometries.flatMap(wound));
export const difference = (geometry, cut) => solve(ClipType.Difference, wound(geometry), wound(cut));
export const intersects = (a, b) => solve(ClipType.Intersection, wound(a), wound(b)) !== null;
