// The annotation page: opens the slide and the layer, and wires the parts together.

import { byId } from "../shell/dom.js";
import { tell } from "../shell/http.js";
import { openViewer } from "../viewer/viewer.js";
import { bindButtons, commandsFor } from "./commands.js";
import { bindKeys } from "./keys.js";
import { reportWorkingTime } from "./model/clock.js";
import { Editor } from "./model/editor.js";
import { Labels } from "./model/labels.js";
import { Layer } from "./model/layer.js";
import { openOutbox } from "./model/outbox.js";
import { Sync } from "./model/sync.js";
import { showConflicts } from "./panels/conflicts.js";
import { Details } from "./panels/details.js";
import { History } from "./panels/history.js";
import { Layers } from "./panels/layers.js";
import { RegionList } from "./panels/list.js";
import { Menu } from "./panels/menu.js";
import { Palette } from "./panels/palette.js";
import { showScore } from "./panels/score.js";
import { showStatus } from "./panels/status.js";
import { Toolbar } from "./panels/toolbar.js";
import { bindTransfers } from "./panels/transfer.js";
import { Pointer } from "./stage/pointer.js";
import { Stage } from "./stage/stage.js";
import { brushTool, eraserTool } from "./tools/brush.js";
import { freehandTool, holeTool, polygonTool } from "./tools/outline.js";
import { rulerTool } from "./tools/ruler.js";
import { boxTool, selectTool } from "./tools/select.js";
import { unitsAt } from "./units.js";

const TOOLS = { select: selectTool, box: boxTool, freehand: freehandTool, polygon: polygonTool, brush: brushTool, eraser: eraserTool, hole: holeTool, ruler: rulerTool };

const root = byId("annotate");
const { url, author, source, content } = root.dataset;
const ownerId = Number(root.dataset.owner);

/** The layer as saved, with whatever this browser had not managed to send. */
async function openLayer() {
  const labels = new Labels(JSON.parse(root.dataset.labelSets));
  const layer = new Layer();
  const outbox = await openOutbox(`${content}/${ownerId}`).catch((error) => {
    tell("Annotating needs this browser's storage, to keep edits safe. Allow it for this site.");
    throw error;
  });
  const sync = new Sync(layer, `${url}/${ownerId}`, labels, outbox);
  layer.push(await outbox.read());
  await sync.now();
  return { labels, layer, sync, editor: new Editor(layer, sync) };
}

const [viewer, opened] = await Promise.all([openViewer(root.querySelector(".viewer"), source), openLayer()]).catch((error) => {
  byId("save-state").textContent = "Export only";
  root.classList.add("unopened");
  throw error;
});

/** The parts of the page, each of which takes from this what it needs. */
export const page = { ...opened, url, author, ownerId, units: unitsAt(viewer.source.mpp), brushSize: byId("brush-size") };
page.stage = new Stage(viewer.osd, page.editor, page.labels, page.units);

const tools = Object.fromEntries(Object.entries(TOOLS).map(([name, make]) => [name, make(page)]));
page.pointer = new Pointer(page.stage, {
  eraser: tools.eraser,
  openMenu: ({ point, reach }, where) => menu.open(page.editor.regionAt(point, reach), where, point),
});
page.toolbar = new Toolbar(page, tools);
page.palette = new Palette(page);
page.list = new RegionList(page, (region, where) => menu.open(region, where));
page.details = new Details(page);
page.history = new History(page);
page.layers = new Layers(page);

const commands = commandsFor(page);
const menu = new Menu(page, commands);
bindButtons(commands, page.editor);
bindKeys(page, commands);
bindTransfers(page);
showStatus(page);
showConflicts(page);
reportWorkingTime(`${url}/time`, page.layer);
for (const dialog of document.querySelectorAll("dialog")) dialog.querySelector("[data-close]").onclick = () => dialog.close();
for (const part of document.querySelectorAll("[data-until-ready]")) part.inert = false;

// Scoring thousands of regions would compete with the first tiles for the server.
viewer.tilesOnScreen.then(() => (root.dataset.ready = ""));
await Promise.race([viewer.tilesOnScreen, new Promise((resolve) => setTimeout(resolve, 2000))]);
showScore(page);
