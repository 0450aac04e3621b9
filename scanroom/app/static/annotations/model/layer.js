// A layer as the page shows it: what the server has saved, with the edits still on their way on top.
// Regions are never changed in place, so whoever holds one knows which version an edit builds on.

import { areaOf, boxOf, pathsOf } from "./shapes.js";

const BLANK = { label: "unknown", name: "", attributes: {}, source: "drawn", drawing_s: 0, rivals: [] };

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

/** Fires "change", whose detail lists the versions that came and went. */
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

  /** Take in the server's changes, and drop the edits that it has answered. */
  receive({ revision, regions }, answered = []) {
    const done = new Set(answered);
    this.pending = this.pending.filter((edit) => !done.has(edit));
    this.revision = revision;
    for (const region of regions) this.#saved.set(region.key, region);
    this.#rebuild([...regions, ...answered].map(({ key }) => key));
  }

  #rebuild(keys) {
    if (!keys.length) return;
    const waiting = Map.groupBy(this.pending, ({ key }) => key);
    const versions = [];
    for (const key of new Set(keys)) {
      const region = (waiting.get(key) ?? []).reduce(edited, this.#saved.get(key));
      if (this.regions.has(key)) versions.push(this.regions.get(key));
      if (region) versions.push(this.regions.set(key, measured(region)).get(key));
      else this.regions.delete(key);
    }
    this.#stack = null;
    this.dispatchEvent(new CustomEvent("change", { detail: versions }));
  }
}
