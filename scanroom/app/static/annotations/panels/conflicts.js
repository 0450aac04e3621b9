// Shows a region that two browsers changed at once, until someone chooses between its versions.

import { byId } from "../../shell/dom.js";
import { send, telling } from "../../shell/http.js";
import { counted } from "../../shell/words.js";
import { measured, stateOf } from "../model/layer.js";
import { summary } from "./history.js";

export function showConflicts({ editor, layer, stage, units, url }) {
  const disputed = () => [...layer.regions.values()].filter(({ rivals }) => rivals.length);
  const words = (version) => (version.deleted ? "deleted" : summary(version, units));
  const kept = (region) => ({ deleted: region.deleted, suggested: region.suggested });
  let shown = null;

  async function update() {
    const [region, ...others] = disputed();
    if (!region) return (byId("conflict").hidden = true);
    const [version] = region.rivals;
    if (shown?.rival.key !== region.key || shown.rival.version !== version) {
      const { versions } = await send(`${url}/history?${new URLSearchParams({ key: region.key, version })}`);
      shown = { rival: measured(versions[0]) };
      return update();
    }
    shown.region = region;
    byId("conflict-later").textContent = words(region);
    byId("conflict-earlier").textContent = words(shown.rival);
    byId("keep-both").hidden = region.deleted || shown.rival.deleted;
    byId("keep-all-later").hidden = !others.length;
    byId("keep-all-later").textContent = `Keep the later for all ${counted(others.length + 1, "region")}`;
    byId("conflict").hidden = false;
  }

  function choice(id, ghost, changes) {
    byId(id).onpointerenter = byId(id).onfocus = () => stage.showGhost(ghost());
    byId(id).onpointerleave = byId(id).onblur = () => stage.showGhost(null);
    byId(id).onclick = () => {
      byId("conflict").hidden = true;
      stage.showGhost(null);
      editor.commit("settled", changes(shown.region, shown.rival, [shown.rival.version]));
    };
  }

  choice("keep-later", () => shown.region, (region, _, settles) => [[region, { ...kept(region), settles }]]);
  choice("keep-earlier", () => shown.rival, (region, rival, settles) => [[region, { ...stateOf(rival), settles }]]);
  choice("keep-both", () => shown.rival, (region, rival, settles) => [[region, { ...kept(region), settles }], [null, stateOf(rival)]]);
  choice("keep-all-later", () => null, () => disputed().map((region) => [region, { ...kept(region), settles: region.rivals }]));
  byId("conflict-show").onclick = () => stage.zoomTo(shown.region.box);
  layer.addEventListener("change", () => disputed().length ? telling(update)() : update());
  if (disputed().length) telling(update)();
}
