// The changes that tools and commands make to regions.

import { difference, intersects, union } from "./clipping.js";
import { stateOf } from "./layer.js";
import { boxAround, boxOf, centreOf, isArea, moved, overlaps, pathsOf } from "./shapes.js";

/** Add a region and select it, so that the next key press labels it. */
export function create(editor, geometry, drawingS, label = editor.newLabel) {
  if (editor.hiddenLabels.has(label)) editor.setHidden(editor.hiddenLabels, [label], false);
  editor.select(editor.commit("drawn", [[null, { geometry, label }]], drawingS));
}

/** Those of the regions that an area touches. */
export function touched(regions, geometry) {
  const box = boxOf(pathsOf(geometry));
  return regions.filter((one) => one.area && overlaps(one.box, box) && intersects(one.geometry, geometry));
}

export function extend(editor, region, geometry, drawingS) {
  editor.commit("extended", [[region, { geometry: union([region.geometry, geometry]) }]], drawingS);
}

/** Cut an area out of the selected regions that it touches, or else out of every visible one. */
export function subtract(editor, action, geometry, drawingS) {
  const chosen = touched(editor.selected.filter((region) => editor.shows(region)), geometry);
  const changes = (chosen.length ? chosen : touched(editor.visible, geometry)).map((region) => {
    const left = difference(region.geometry, geometry);
    return [region, left ? { geometry: left } : { deleted: true }];
  });
  editor.commit(action, changes, drawingS);
}

export function relabel(editor, label) {
  const changing = editor.selected.filter((region) => region.label !== label || region.suggested);
  editor.commit("labelled", changing.map((region) => [region, { label }]));
}

export function accept(editor) {
  editor.commit("accepted", editor.selected.filter(({ suggested }) => suggested).map((region) => [region, {}]));
}

export function remove(editor) {
  editor.commit("deleted", editor.selected.map((region) => [region, { deleted: true }]));
}

/** The largest selected area takes in the others. */
export function merge(editor) {
  const areas = editor.selected.filter(({ geometry }) => isArea(geometry)).sort((a, b) => b.area - a.area);
  const whole = { geometry: union(areas.map(({ geometry }) => geometry)) };
  editor.commit("merged", areas.map((region, index) => [region, index ? { deleted: true } : whole]));
}

/** Each piece of the selected regions becomes a region of its own. */
export function split(editor) {
  const changes = editor.selected.filter(({ geometry }) => geometry.type === "MultiPolygon").flatMap((region) =>
    region.geometry.coordinates.map((coordinates, index) => {
      const geometry = { type: "Polygon", coordinates };
      return index ? [null, { ...stateOf(region), suggested: false, geometry }] : [region, { geometry }];
    }),
  );
  editor.select(editor.commit("split", changes));
}

export function fillHoles(editor) {
  const changes = editor.selected.filter(hasHoles).map((region) => {
    const rings = pathsOf(region.geometry).map((ring) => ({ type: "Polygon", coordinates: [ring] }));
    return [region, { geometry: union(rings) }];
  });
  editor.commit("filled", changes);
}

export const hasHoles = ({ geometry }) =>
  isArea(geometry) && pathsOf(geometry).length > (geometry.type === "Polygon" ? 1 : geometry.coordinates.length);

export function paste(editor, regions, [x, y]) {
  const [fromX, fromY] = centreOf(boxAround(regions));
  const copy = (region) => ({ ...stateOf(region), suggested: false, geometry: moved(region.geometry, x - fromX, y - fromY) });
  editor.select(editor.commit("pasted", regions.map((region) => [null, copy(region)])));
}
