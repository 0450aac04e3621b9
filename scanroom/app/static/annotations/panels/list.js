// The list of regions. Only the rows in view exist, so its length costs nothing.

import { byId, perFrame, stamp } from "../../shell/dom.js";
import { counted, moment } from "../../shell/words.js";
import { duration } from "../units.js";

const ROW_PX = 44;
const place = ({ number }) => number ?? Number.MAX_SAFE_INTEGER;
const ORDERS = {
  newest: (a, b) => place(b) - place(a),
  largest: (a, b) => b.area - a.area,
};
const SOURCES = { model: "from the model", imported: "imported", copied: "copied" };
const UNCHECKED = "unchecked";

export class RegionList {
  #rows = null;
  #views = [];
  #anchor = null;
  #lastSelected = null;
  #scroller = byId("regions");
  #filter = byId("region-filter");
  #order = byId("region-order");
  #render = perFrame(() => this.#draw());

  /** `openMenu(region, clientPoint)` answers a right click on a row. */
  constructor({ editor, stage, labels, units, author }, openMenu) {
    Object.assign(this, { editor, stage, labels, units, author, openMenu });
    const reorder = () => {
      this.#rows = null;
      this.#render();
    };
    for (const menu of [this.#filter, this.#order]) menu.addEventListener("change", reorder);
    editor.layer.addEventListener("change", reorder);
    for (const type of ["change", "hover"]) editor.addEventListener(type, this.#render);
    this.#scroller.addEventListener("scroll", this.#render);
    new ResizeObserver(this.#render).observe(this.#scroller);
  }

  /** The regions that pass the filter, in the chosen order. */
  get rows() {
    if (!this.#rows) {
      this.#offerLabels();
      const wanted = this.#filter.value;
      const passes = ({ label, suggested }) => !wanted || (wanted === UNCHECKED ? suggested : wanted === `=${label}`);
      this.#rows = this.editor.layer.stack.filter(passes).sort(ORDERS[this.#order.value]);
    }
    return this.#rows;
  }

  /** The visible region after the selected one, even if that has left the list by being labelled. */
  next(by) {
    const rows = this.rows.filter((region) => this.editor.shows(region));
    const [current] = this.editor.selected;
    const index = rows.indexOf(current);
    if (index >= 0) return rows.at((index + by) % rows.length);
    const beyond = (region) => current && by * ORDERS[this.#order.value](region, current) > 0;
    return by > 0 ? (rows.find(beyond) ?? rows[0]) : (rows.findLast(beyond) ?? rows.at(-1));
  }

  #offerLabels() {
    const chosen = this.#filter.value;
    const names = new Set(this.editor.layer.stack.map(({ label }) => label));
    if (chosen.startsWith("=")) names.add(chosen.slice(1));
    const options = [...names].sort().map((name) => new Option(name, `=${name}`));
    this.#filter.querySelector("optgroup").replaceChildren(...options);
    this.#filter.value = chosen;
  }

  #draw() {
    const { rows, editor } = this;
    const list = this.#scroller.querySelector("ul");
    list.style.height = `${rows.length * ROW_PX}px`;
    this.#followSelection();
    const first = Math.floor(this.#scroller.scrollTop / ROW_PX);
    const count = Math.min(Math.ceil(this.#scroller.clientHeight / ROW_PX) + 1, rows.length - first);
    while (this.#views.length < count) this.#views.push(this.#newView());
    this.#views.forEach((view, offset) => {
      if (offset >= count) return view.root.remove();
      if (!view.root.isConnected) list.append(view.root);
      this.#fill(view, rows[first + offset], first + offset);
    });
    const selected = editor.selection.size ? `, ${editor.selection.size.toLocaleString("en")} selected` : "";
    byId("region-count").textContent = counted(rows.length, "region") + selected;
    byId("no-regions").hidden = editor.layer.stack.length > 0;
  }

  #followSelection() {
    const [region, another] = this.editor.selected;
    const top = another || region?.key === this.#lastSelected ? -1 : this.rows.indexOf(region) * ROW_PX;
    this.#lastSelected = region?.key;
    const { scrollTop, clientHeight } = this.#scroller;
    if (top >= 0) this.#scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_PX - clientHeight));
  }

  #fill(view, region, index) {
    const { editor } = this;
    const title = `${region.label}${region.name && region.name !== region.label ? ` · ${region.name}` : ""}`;
    const author = region.suggested ? "Model, not checked" : [this.author, SOURCES[region.source]].filter(Boolean).join(", ");
    const story = [author, moment(region.edited_at), region.drawing_s && duration(region.drawing_s)];
    view.region = region;
    view.root.style.top = `${index * ROW_PX}px`;
    view.root.classList.toggle("hovered", editor.hovered?.key === region.key);
    view.root.classList.toggle("veiled", !editor.shows(region));
    view.pick.ariaPressed = editor.selection.has(region.key);
    view.swatch.style.backgroundColor = this.labels.colour(region.label);
    view.title.textContent = title;
    view.size.textContent = this.units.size(region);
    view.story.textContent = view.pick.title = story.filter(Boolean).join(" · ");
    view.eye.ariaPressed = editor.hiddenKeys.has(region.key);
    view.eye.ariaLabel = `Hide ${title}`;
  }

  #newView() {
    const { editor, stage } = this;
    const view = stamp("region-row");
    view.root.onpointerenter = () => editor.hover(view.region);
    view.root.onpointerleave = () => editor.hover(null);
    view.pick.onclick = (event) => this.#pick(view.region, event);
    view.pick.ondblclick = () => stage.zoomTo(view.region.box);
    view.eye.onclick = () => editor.setHidden(editor.hiddenKeys, [view.region.key], !editor.hiddenKeys.has(view.region.key));
    view.root.oncontextmenu = (event) => {
      event.preventDefault();
      this.openMenu(view.region, [event.clientX, event.clientY]);
    };
    return view;
  }

  #pick(region, { shiftKey, ctrlKey, metaKey }) {
    const ends = [this.#anchor, region.key].map((wanted) => this.rows.findIndex(({ key }) => key === wanted));
    if (shiftKey && ends[0] >= 0) return this.editor.select(this.rows.slice(Math.min(...ends), Math.max(...ends) + 1));
    this.#anchor = region.key;
    if (ctrlKey || metaKey) return this.editor.toggle(region);
    this.editor.select([region]);
    this.stage.reveal(region.box);
  }
}
