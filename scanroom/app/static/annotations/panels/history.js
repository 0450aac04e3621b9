// Every saved version of the layer's regions, or of one, each of which can be restored.

import { byId, stamp } from "../../shell/dom.js";
import { send, telling } from "../../shell/http.js";
import { moment } from "../../shell/words.js";
import { measured, stateOf } from "../model/layer.js";

/** A version's label and size. */
export const summary = (version, units) => `${version.label}, ${units.size(version)}`;

export class History {
  #key = null;
  #oldest = null;
  #revision = 0;

  constructor({ editor, stage, sync, units, url }) {
    Object.assign(this, { editor, stage, units, url });
    byId("history-tab").addEventListener("shown.bs.tab", () => this.#load());
    byId("history-tab").addEventListener("hidden.bs.tab", () => (this.#key = null));
    byId("history-older").addEventListener("click", () => this.#load(this.#oldest));
    byId("history-all").addEventListener("click", () => this.open(null));
    sync.addEventListener("state", () => {
      if (byId("history").checkVisibility() && editor.layer.revision !== this.#revision) this.#load();
    });
  }

  open(region) {
    this.#key = region?.key;
    if (byId("history").checkVisibility()) this.#load();
    else byId("history-tab").click();
  }

  #load = telling(async (before) => {
    this.#revision = this.editor.layer.revision;
    const query = new URLSearchParams({ ...(this.#key && { key: this.#key }), ...(before && { before }) });
    const { versions, more } = await send(`${this.url}/history?${query}`);
    byId("history")[before ? "append" : "replaceChildren"](...versions.map((version) => this.#row(measured(version))));
    this.stage.showGhost(null);
    this.#oldest = versions.at(-1)?.id;
    byId("history-older").hidden = !more;
    byId("history-all").hidden = !this.#key;
    byId("no-history").hidden = byId("history").children.length > 0;
  });

  #row(version) {
    const { editor, stage } = this;
    const row = stamp("history-row");
    const current = () => editor.layer.regions.get(version.key);
    row.title.textContent = summary(version, this.units);
    row.story.textContent = `${version.action === "model" ? "from the model" : version.action} · ${moment(version.edited_at)}`;
    row.root.onpointerenter = () => stage.showGhost(version);
    row.root.onpointerleave = () => stage.showGhost(null);
    row.pick.onclick = () => stage.reveal(version.box);
    row.restore.hidden = !version.deleted && current()?.edit_id === version.edit_id;
    row.restore.onclick = () => editor.select(editor.commit("restored", [[current(), { ...stateOf(version), deleted: false }]]));
    return row.root;
  }
}
