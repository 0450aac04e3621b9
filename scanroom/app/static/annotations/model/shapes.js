// Measures and reshapes GeoJSON geometry in level-0 pixels. Nothing here changes its argument.

const DEPTH = { Point: 0, MultiPoint: 1, LineString: 1, MultiLineString: 2, Polygon: 2, MultiPolygon: 3 };

export const isArea = (geometry) => geometry.type.endsWith("Polygon");
export const isLine = (geometry) => geometry.type.endsWith("LineString");
export const distance = ([ax, ay], [bx, by]) => Math.hypot(ax - bx, ay - by);
export const rounded = (point) => point.map((value) => Math.round(value * 100) / 100);

/** Every ring or line of a shape. A point is a path of one vertex. */
export function pathsOf({ type, coordinates }) {
  if (type === "Point") return [[coordinates]];
  if (type === "MultiPoint") return coordinates.map((point) => [point]);
  if (type === "LineString") return [coordinates];
  return type === "MultiPolygon" ? coordinates.flat() : coordinates;
}

/** [left, top, right, bottom] of some paths. */
export function boxOf(paths) {
  let left = Infinity, top = Infinity, right = -Infinity, bottom = -Infinity;
  for (const path of paths) {
    for (const point of path) {
      left = Math.min(left, point[0]);
      right = Math.max(right, point[0]);
      top = Math.min(top, point[1]);
      bottom = Math.max(bottom, point[1]);
    }
  }
  return [left, top, right, bottom];
}

export const boxAround = (regions) => boxOf(regions.map(({ box }) => [box.slice(0, 2), box.slice(2)]));
export const grown = ([l, t, r, b], by) => [l - by, t - by, r + by, b + by];
export const overlaps = (a, b) => a[0] <= b[2] && b[0] <= a[2] && a[1] <= b[3] && b[1] <= a[3];
export const encloses = (a, b) => a[0] <= b[0] && a[1] <= b[1] && a[2] >= b[2] && a[3] >= b[3];
export const centreOf = ([l, t, r, b]) => [(l + r) / 2, (t + b) / 2];

function ringArea(ring) {
  let twice = 0;
  for (let i = 1; i < ring.length; i++) twice += ring[i - 1][0] * ring[i][1] - ring[i][0] * ring[i - 1][1];
  return Math.abs(twice) / 2;
}

export function areaOf(geometry) {
  if (!isArea(geometry)) return 0;
  const polygons = geometry.type === "Polygon" ? [geometry.coordinates] : geometry.coordinates;
  let area = 0;
  for (const rings of polygons) rings.forEach((ring, index) => (area += (index ? -1 : 1) * ringArea(ring)));
  return area;
}

export function lengthOf(geometry) {
  const steps = pathsOf(geometry).flatMap((path) => path.slice(1).map((to, i) => distance(path[i], to)));
  return steps.reduce((sum, step) => sum + step, 0);
}

/** Whether a point is inside an area, or within `reach` of a line or point. */
export function isAt(geometry, point, reach) {
  if (!isArea(geometry)) return Boolean(nearestVertex(geometry, point, reach) ?? nearestEdge(geometry, point, reach));
  const [x, y] = point;
  let inside = false;
  for (const ring of pathsOf(geometry)) {
    for (let i = 1; i < ring.length; i++) {
      const a = ring[i - 1], b = ring[i];
      if (a[1] > y !== b[1] > y && x < a[0] + ((y - a[1]) * (b[0] - a[0])) / (b[1] - a[1])) inside = !inside;
    }
  }
  return inside;
}

function nearest(geometry, reach, gapAt) {
  let best = null;
  for (const path of pathsOf(geometry)) {
    path.forEach((_, index) => {
      const gap = gapAt(path, index);
      if (gap < (best?.gap ?? reach)) best = { path, index, gap };
    });
  }
  return best;
}

export const nearestVertex = (geometry, point, reach) =>
  nearest(geometry, reach, (path, index) => distance(path[index], point));

/** The edge that ends at `index`. */
export function nearestEdge(geometry, [x, y], reach) {
  return nearest(geometry, reach, (path, index) => {
    if (!index) return Infinity;
    const [ax, ay] = path[index - 1], dx = path[index][0] - ax, dy = path[index][1] - ay;
    const along = Math.max(0, Math.min(1, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy)));
    return Math.hypot(ax + along * dx - x, ay + along * dy - y);
  });
}

function mapAt(geometry, depth, change) {
  const walk = (part, left) => (left ? part.map((inner) => walk(inner, left - 1)) : change(part));
  return { type: geometry.type, coordinates: walk(geometry.coordinates, DEPTH[geometry.type] - depth) };
}

export const moved = (geometry, dx, dy) => mapAt(geometry, 0, ([x, y]) => rounded([x + dx, y + dy]));

/** The shape with `count` vertices at a place replaced by `points`; null if too few would be left. */
export function spliced(geometry, { path, index }, count, points) {
  const closed = isArea(geometry);
  const open = (closed ? path.slice(0, -1) : path).toSpliced(index, count, ...points.map(rounded));
  if (open.length < (closed ? 3 : isLine(geometry) ? 2 : 1)) return null;
  if (geometry.type.endsWith("Point")) return mapAt(geometry, 0, (own) => (own === path[0] ? open[0] : own));
  return mapAt(geometry, 1, (own) => (own === path ? (closed ? [...open, open[0]] : open) : own));
}
