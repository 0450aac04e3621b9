// The teaching page: joins the viewer, the gallery and the keys to one lesson.

import { byId } from "../shell/dom.js";
import { isTyping, send, tell } from "../shell/http.js";
import { openViewer } from "../viewer/viewer.js";
import { Gallery } from "./gallery.js";
import { Heatmap } from "./heatmap.js";
import { Lesson } from "./lesson.js";
import { Marks } from "./marks.js";
import { Summary } from "./summary.js";

const root = byId("teaching");
const page = JSON.parse(root.dataset.page);
const lesson = new Lesson(page);
const summary = new Summary(lesson);
const gallery = new Gallery(lesson, { retrain, visit });
const wantedCell = new URLSearchParams(location.search).get("cell");

/** What the user has chosen. It follows them from slide to slide. */
const chosen = {
  class: "0",
  tool: "click",
  mode: page.validation ? "gallery" : "slide",
  view: byId("view").options[0].value,
  ...JSON.parse(sessionStorage.getItem(page.url)),
  ...((wantedCell || !page.mayLabel) && { mode: "slide" }),
};
let viewer, heatmap, marks;
let [isMoving, isHidden, isTraining, viewBefore] = [false, false, false, "class-0"];

function choose(changes = {}) {
  Object.assign(chosen, changes);
  sessionStorage.setItem(page.url, JSON.stringify(chosen));
  for (const group of ["class", "tool", "mode"]) {
    root.querySelector(`[name="${group}"][value="${chosen[group]}"]`).checked = true;
  }
  gallery.isOpen = chosen.mode === "gallery";
  const { round } = lesson.state;
  const view = round ? chosen.view : "borders";
  const urlOf = (scan) => `${page.dataUrl}/slides/${scan}/rounds/${round?.id ?? 0}/${view}`;
  Object.assign(byId("view"), { value: view, disabled: !round });
  summary.repaint(urlOf, view);
  if (!viewer) return;
  viewer.shortcuts = !gallery.isOpen;
  root.dataset.tool = marks.tool = isMoving || !page.mayLabel ? "move" : chosen.tool;
  marks.label = Number(chosen.class);
  heatmap.opacity = isHidden ? 0 : Number(byId("opacity").value);
  heatmap.show(urlOf(page.scan), view);
}

function showState() {
  summary.showCounts();
  if (!page.mayLabel) return;
  byId("undo").disabled = !lesson.canUndo;
  byId("retrain").disabled = isTraining || !lesson.isPrimed;
  byId("retrain").textContent = isTraining ? "Training…" : lesson.state.round ? "Retrain" : "Train";
}

async function retrain() {
  if (isTraining || page.validation) return;
  isTraining = true;
  showState();
  await lesson.retrain();
  isTraining = false;
  showState();
  choose();
}

async function go(url) {
  await lesson.settled();
  location.assign(url);
}

function visit(scan, cell) {
  if (scan !== page.scan) return go(`?scan=${scan}&cell=${cell}`);
  choose({ mode: "slide" });
  marks?.visit(cell);
}

function nextSlide() {
  const open = root.querySelector(".slide-list [aria-current]").parentElement;
  go((open.nextElementSibling ?? open.parentElement.firstElementChild).firstElementChild.href);
}

function toggleUncertainty() {
  if (page.validation) return;
  if (chosen.view !== "uncertainty") viewBefore = chosen.view;
  choose({ view: chosen.view === "uncertainty" ? viewBefore : "uncertainty" });
}

function hideHeatmap(hidden) {
  isHidden = hidden;
  choose();
}

function actionFor(key) {
  const label = Number(key) - 1;
  const looking = {
    u: toggleUncertainty,
    n: nextSlide,
    o: () => hideHeatmap(!isHidden),
  };
  if (!page.mayLabel) return looking[key];
  const inGallery = {
    s: () => gallery.skip(),
    v: () => byId("locate").click(),
    arrowleft: () => gallery.step(-1),
    arrowright: () => gallery.step(1),
  };
  const onSlide = {
    c: () => choose({ tool: "click" }),
    p: () => choose({ tool: "paint" }),
    e: () => choose({ tool: "erase" }),
  };
  if (page.classes[label]) {
    return () => (gallery.isOpen ? gallery.answer(label) : choose({ class: String(label) }));
  }
  return {
    ...looking,
    ...(gallery.isOpen ? inGallery : onSlide),
    g: () => choose({ mode: gallery.isOpen ? "slide" : "gallery" }),
    r: retrain,
    z: () => lesson.undo(),
  }[key];
}

function holdToMove(event) {
  if (event.key !== " " || gallery.isOpen || event.target.matches("button, summary, select")) return;
  event.preventDefault();
  isMoving = event.type === "keydown";
  if (!event.repeat) choose();
}

document.addEventListener("keydown", (event) => {
  // By its place, so that a French keyboard needs no Shift for a digit.
  const key = /^Digit(\d)$/.exec(event.code)?.[1] ?? event.key.toLowerCase();
  const isUndo = key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  // A key that is held down would label a whole gallery unseen.
  const action = !event.repeat && (isUndo || !isTyping(event)) && actionFor(key);
  if (!action) return holdToMove(event);
  event.preventDefault();
  action();
});
document.addEventListener("keyup", holdToMove);

root.addEventListener("change", ({ target }) => {
  if (target.type === "radio") choose({ [target.name]: target.value });
  if (target.id === "view") choose({ view: target.value });
  // Hand the keys back to the page after a pick with the mouse, but not while one is tabbing.
  if (target.id === "view" && target.matches(":hover")) target.blur();
});
byId("opacity").addEventListener("input", () => hideHeatmap(false));
byId("retrain")?.addEventListener("click", retrain);
byId("undo")?.addEventListener("click", () => lesson.undo());
byId("from-annotations")?.addEventListener("click", () => lesson.change(page.scan, "annotations", {}));
lesson.addEventListener("state", showState);

root.querySelector(".viewer-bar").prepend(byId("tools"));
showState();
choose();

try {
  const source = await send(page.source);
  const opened = await openViewer(root.querySelector(".viewer"), { ...source, overlays: [] });
  heatmap = new Heatmap(opened, page);
  marks = new Marks(opened, page, (stroke) => lesson.change(page.scan, "stroke", stroke));
  await lesson.settled();
  marks.apply((await send(`${page.url}/slides/${page.scan}/labels`)).labels);
  lesson.addEventListener("labels", ({ detail }) => detail.scan === page.scan && marks.apply(detail.changes));
  viewer = opened;
  choose();
  if (wantedCell) marks.visit(Number(wantedCell));
} catch (error) {
  tell(error.message);
}
