// A layer as the page shows it: what the server has saved, with the edits still on their way on top.
// Regions are never changed in place, so whoever holds one knows which version an edit builds on.

import { UNKNOWN } from "./labels.js";
import { areaOf, boxOf, pathsOf } from "./shapes.js";

const BLANK = { label: UNKNOWN, name: "", attributes: {}, source: "drawn", drawing_s: 0, rivals: [] };
const PAINTED = ["geometry", "label", "suggested", "deleted"];

/** The fields that an edit can set. */
export const stateOf = ({ geometry, label, name, attributes, suggested, deleted }) =>
  ({ geometry, label, name, attributes, suggested, deleted });

export const measured = (region) =>
  ({ ...region, box: boxOf(pathsOf(region.geometry)), area: areaOf(region.geometry) });

function edited(region, edit) {
  if (!region && !edit.change.geometry) return undefined;
  const before = region ?? { ...BLANK, key: edit.key };
  return {
    ...before,
    deleted: false,
    ...edit.change,
    edit_id: edit.id,
    edited_at: edit.at,
    drawing_s: before.drawing_s + edit.drawing_s,
    rivals: before.rivals.filter((version) => !edit.settles.includes(version)),
  };
}

/** Fires "change", whose detail lists the versions to paint again: those that came and went. */
export class Layer extends EventTarget {
  /** By key, deleted ones too. */
  regions = new Map();
  pending = [];
  revision = 0;
  #saved = new Map();
  #stack = null;

  /** Living regions from bottom to top, in the order that the server scores them. */
  get stack() {
    this.#stack ??= [...this.regions.values()]
      .filter((region) => !region.deleted)
      .sort((a, b) => Boolean(b.suggested) - Boolean(a.suggested) || b.area - a.area);
    return this.#stack;
  }

  push(edits) {
    this.pending = this.pending.concat(edits);
    this.#rebuild(edits.map(({ key }) => key));
  }

  /** Take in the server's changes, and drop the first `answered` edits. An unchanged shape is not sent. */
  receive({ revision, regions }, answered) {
    const done = this.pending.splice(0, answered);
    this.revision = revision;
    for (const region of regions) {
      region.geometry ??= this.#saved.get(region.key).geometry;
      this.#saved.set(region.key, region);
    }
    this.#rebuild([...regions, ...done].map(({ key }) => key));
  }

  #rebuild(changed) {
    const keys = new Set(changed);
    if (!keys.size) return;
    const waiting = Map.groupBy(this.pending.filter(({ key }) => keys.has(key)), ({ key }) => key);
    const versions = [];
    for (const key of keys) {
      const before = this.regions.get(key);
      const region = (waiting.get(key) ?? []).reduce(edited, this.#saved.get(key));
      const after = region && (region.geometry === before?.geometry ? { ...region, box: before.box, area: before.area } : measured(region));
      if (after) this.regions.set(key, after);
      else this.regions.delete(key);
      // The server's answer mostly confirms what is already painted.
      const looksAlike = before && after && PAINTED.every((field) => before[field] === after[field]);
      if (!looksAlike) versions.push(...[before, after].filter(Boolean));
    }
    this.#stack = null;
    this.dispatchEvent(new CustomEvent("change", { detail: versions }));
  }
}
