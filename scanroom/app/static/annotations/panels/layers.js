// Colleagues' layers: laid over one's own, compared, and voted into a consensus.

import { byId, element, stamp } from "../../shell/dom.js";
import { send, telling } from "../../shell/http.js";
import { counted } from "../../shell/words.js";
import { Layer } from "../model/layer.js";
import { Sync } from "../model/sync.js";
import { bringIn, note } from "./transfer.js";

const CONSENSUS = 0;
const DASHES = [[8, 8], [0.1, 7], [16, 7, 0.1, 7], [3, 12], [24, 9], [6, 6, 6, 16]];

export class Layers {
  #listed = [];
  #ticked = new Set();
  #asked = 0;

  constructor(page) {
    this.page = page;
    this.#ticked.add(page.ownerId);
    byId("layers-tab").addEventListener("shown.bs.tab", this.#list);
    byId("extract").addEventListener("click", this.#extract);
    let revision = page.layer.revision;
    page.sync.addEventListener("state", () => {
      if (revision !== page.layer.revision && byId("layers").checkVisibility()) this.#list();
      revision = page.layer.revision;
    });
  }

  get #chosen() {
    return this.#listed.filter(({ owner }) => this.#ticked.has(owner));
  }

  #list = telling(async () => {
    const layers = await send(`${this.page.url}/layers`);
    this.#listed = layers.map((layer) => ({ ...layer, owner: layer.owner_id ?? CONSENSUS, dash: DASHES[layer.id % DASHES.length] }));
    byId("layers").replaceChildren(...this.#listed.map((layer) => this.#row(layer)));
    await this.#compare();
  });

  #row({ owner, title, note: made, regions, dash }) {
    const { ownerId, url } = this.page;
    const row = stamp("layer-row");
    row.title.textContent = owner === ownerId ? `${title} (you)` : title;
    row.story.textContent = [counted(regions, "region"), made].filter(Boolean).join(" · ");
    row.line.setAttribute("stroke-dasharray", owner === ownerId ? "" : dash.join(" "));
    row.tick.checked = this.#ticked.has(owner);
    row.tick.onchange = telling(() => {
      this.#ticked[row.tick.checked ? "add" : "delete"](owner);
      if (owner !== ownerId) this.#overlay(owner, row.tick.checked && dash);
      return this.#compare();
    });
    row.copy.hidden = owner === ownerId;
    row.copy.onclick = () => bringIn(this.page, row.copy, `${url}/${owner}/copy`);
    for (const link of row.root.querySelectorAll("[data-format]")) link.href = `${url}/${owner}/export/${link.dataset.format}`;
    return row.root;
  }

  #overlay(owner, dash) {
    const { stage, labels, url } = this.page;
    stage.overlays.get(owner)?.sync.stop();
    stage.overlays.delete(owner);
    if (dash) {
      const layer = new Layer();
      const sync = new Sync(layer, `${url}/${owner}`, labels);
      layer.addEventListener("change", ({ detail }) => stage.repaint(detail));
      stage.overlays.set(owner, { layer, dash, sync });
      sync.now();
    }
    stage.repaint();
  }

  async #compare() {
    const chosen = this.#chosen;
    const asked = ++this.#asked;
    byId("vote").hidden = chosen.filter(({ owner }) => owner !== CONSENSUS).length < 2;
    byId("no-agreement").hidden = chosen.length > 1;
    const query = new URLSearchParams(chosen.map(({ id }) => ["layer", id]));
    const { pairs, suggested } = chosen.length > 1 ? await send(`${this.page.url}/agreement?${query}`) : { pairs: [] };
    if (asked !== this.#asked) return;
    byId("agreement").replaceChildren(...pairs.map((pair) => this.#table(pair)));
    byId("agreement-caveat").hidden = !suggested;
  }

  #table({ titles, labels }) {
    const table = stamp("agreement-table");
    [table.first.textContent, table.second.textContent] = titles;
    for (const { label, first_px2: first, second_px2: second, dice } of labels) {
      const figures = [...[first, second].map(this.page.units.area), dice.toFixed(2)];
      const cells = figures.map((text) => element("td", { className: "num" }, text));
      table.body.append(element("tr", {}, element("th", { scope: "row" }, label), ...cells));
    }
    return table.root;
  }

  #extract = telling(async () => {
    const exists = this.#listed.some(({ owner }) => owner === CONSENSUS);
    if (exists && !confirm("Replace this slide's consensus?")) return;
    const layers = this.#chosen.filter(({ owner }) => owner !== CONSENSUS).map(({ id }) => id);
    await this.page.sync.now();
    const { regions } = await send(`${this.page.url}/consensus`, { layers, unanimous: byId("vote-rule").value === "all" });
    note(`The consensus has ${counted(regions, "region")}.`);
    this.#ticked.add(CONSENSUS);
    await this.#list();
    this.#overlay(CONSENSUS, this.#listed.find(({ owner }) => owner === CONSENSUS).dash);
  });
}
