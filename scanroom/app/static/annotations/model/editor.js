// What is selected, hidden and pointed at, and the one door through which regions change.

import { UNKNOWN } from "./labels.js";
import { grown, isAt, overlaps } from "./shapes.js";

// In rising order, which is what the database's indexes take fastest.
const STEM = Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");
let tokens = 0;
const token = () => STEM + (tokens++).toString(16).padStart(6, "0");

/**
 * Fires "change" when regions, the selection or what is hidden change; its detail lists the regions
 * to paint again, or is null for all. Fires "hover" when the region under the pointer changes.
 */
export class Editor extends EventTarget {
  selection = new Set();
  hiddenKeys = new Set();
  hiddenLabels = new Set();
  hovered = null;
  newLabel = UNKNOWN;
  undoSteps = [];
  redoSteps = [];

  constructor(layer, sync) {
    super();
    Object.assign(this, { layer, sync });
    layer.addEventListener("change", ({ detail }) => this.#changed(detail));
  }

  get selected() {
    return [...this.selection].map((key) => this.layer.regions.get(key));
  }

  get visible() {
    return this.layer.stack.filter((region) => this.shows(region));
  }

  shows(region) {
    return !region.deleted && !this.hiddenKeys.has(region.key) && !this.hiddenLabels.has(region.label);
  }

  /** The top visible region at a point. */
  regionAt(point, reach) {
    const near = grown([...point, ...point], reach);
    return this.layer.stack.findLast(
      (region) => overlaps(region.box, near) && this.shows(region) && isAt(region.geometry, point, reach),
    );
  }

  select(regions) {
    const before = this.selected;
    this.selection = new Set(regions.map(({ key }) => key));
    this.#changed([...before, ...regions]);
  }

  toggle(region) {
    const others = this.selected.filter(({ key }) => key !== region.key);
    this.select(this.selection.has(region.key) ? others : [...others, region]);
  }

  hover(region) {
    if (region?.key === this.hovered?.key && region?.edit_id === this.hovered?.edit_id) return;
    this.hovered = region ?? null;
    this.dispatchEvent(new Event("hover"));
  }

  /** `set` is hiddenKeys or hiddenLabels. */
  setHidden(set, members, hidden) {
    for (const member of members) set[hidden ? "add" : "delete"](member);
    this.#changed(null);
  }

  /**
   * Save changes as one step of undo. Each is [region, fields], where the region is the version that
   * the person was looking at, or null for a new one. Returns the regions as they now are.
   */
  commit(action, changes, drawingS = 0) {
    if (!changes.length) return [];
    const step = changes.map(([region, fields]) => {
      const { settles, ...change } = fields;
      const after = change.deleted ? change : { suggested: false, ...change };
      const before = region && Object.fromEntries(Object.keys(after).map((field) => [field, region[field]]));
      const gone = region?.deleted ?? true;
      return { key: region?.key ?? token(), base: region?.edit_id, before: { ...before, deleted: gone }, after, settles };
    });
    this.remember(step);
    this.#save(action, step.map(({ after, ...rest }) => ({ ...rest, change: after })), drawingS);
    return step.map(({ key }) => this.layer.regions.get(key));
  }

  /** Make a step undoable: a list of {key, before, after}. */
  remember(step) {
    this.undoSteps.push(step);
    this.redoSteps = [];
    this.#changed([]);
  }

  undo() {
    this.#replay("undone", this.undoSteps, this.redoSteps, "before");
  }

  redo() {
    this.#replay("redone", this.redoSteps, this.undoSteps, "after");
  }

  #replay(action, from, to, side) {
    if (!from.length) return;
    to.push(from.pop());
    const edits = to.at(-1).map((part) => ({ key: part.key, base: this.layer.regions.get(part.key)?.edit_id, change: part[side] }));
    this.#save(action, edits, 0);
  }

  #save(action, edits, drawingS) {
    const common = { action, at: new Date().toISOString(), drawing_s: drawingS / edits.length };
    this.sync.save(edits.map(({ key, base, change, settles = [] }) => ({ ...common, id: token(), key, base, change, settles })));
  }

  #changed(regions) {
    const living = (key) => this.layer.regions.get(key)?.deleted === false;
    for (const key of this.selection) if (!living(key)) this.selection.delete(key);
    if (this.hovered) this.hover(living(this.hovered.key) ? this.layer.regions.get(this.hovered.key) : null);
    this.dispatchEvent(new CustomEvent("change", { detail: regions }));
  }
}
