// The reading page: one slide, its clock, and an answer from the keyboard.

import { byId } from "../shell/dom.js";
import { isTyping, tell } from "../shell/http.js";
import { ScreenClock, Stopwatch } from "./clocks.js";
import { Events } from "./events.js";

const frame = byId("read");
const form = byId("answer");
const page = JSON.parse(frame.dataset.page);
const atMicroscope = "running" in page;
const choices = [...form.elements.answer];
const regions = [...document.querySelectorAll("[data-box]")];
let primary = "";
let saving = false;
let warnedOfNoTime = false;

const events = new Events(frame.dataset.url, page.tab, (state) => {
  if (state.live) clock.update(state);
  // It was answered in another tab, or the study has ended.
  else if (!saving) location.reload();
});
const clock = new (atMicroscope ? Stopwatch : ScreenClock)(events, page);

addEventListener("pagehide", () => saving || events.add("left"));
// The Back button must not bring an answered slide out of the browser's memory.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

function choose(answer) {
  for (const choice of choices) {
    choice.checked = choice.value === answer;
    choice.labels[0].classList.toggle("candidate", Boolean(primary) && choice.value[0] === primary);
  }
  const waiting = primary ? `${primary}+ …` : "Choose a grade";
  byId("save").textContent = answer ? `Save ${answer}` : waiting;
}

function typePattern(pattern) {
  const answer = primary && `${primary}+${pattern}`;
  primary = primary ? "" : pattern;
  choose(answer);
}

function pick(answer) {
  primary = "";
  choose(answer);
}

async function save(goOn) {
  const { answer, comment = "", time = "" } = Object.fromEntries(new FormData(form));
  if (saving) return;
  if (!answer) return tell("Choose a grade first.");
  if (!clock.hasRun && !time && !warnedOfNoTime) {
    warnedOfNoTime = true;
    const cause = atMicroscope ? "The stopwatch has not run." : "The slide has not been shown.";
    return tell(`${cause} Save again to go on without a time.`);
  }
  saving = true;
  try {
    location.replace((await events.post("answer", { answer, comment, time, go_on: goOn })).next);
  } catch (error) {
    saving = false;
    tell(error.status ? error.message : "The answer did not reach Scanroom. Save it again.");
  }
}

function nextRegion() {
  const at = regions.findIndex((region) => region.hasAttribute("aria-current"));
  regions[(at + 1) % regions.length]?.click();
}

const keys = {
  3: () => typePattern("3"),
  4: () => typePattern("4"),
  5: () => typePattern("5"),
  b: () => pick("benign"),
  d: () => pick("deferred"),
  u: () => pick("ungradable"),
  backspace: () => pick(""),
  c: () => form.elements.comment.focus(),
  t: () => form.elements.time?.focus(),
  n: nextRegion,
  p: () => clock.toggle(),
};

function actionFor(event) {
  const onControl = event.target.matches("a, button, select");
  if (event.key === "Enter" && !onControl) return () => save(!event.shiftKey);
  if (event.key === "Escape") return () => event.target.blur();
  if (isTyping(event)) return null;
  if (event.key === " " && atMicroscope && !onControl) return keys.p;
  // The plus of "3+4" must not zoom.
  if (event.key === "+" && primary) return () => {};
  return keys[event.key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  event.stopPropagation();
  if (!event.repeat) action();
}, { capture: true });

form.addEventListener("change", ({ target }) => target.name === "answer" && pick(target.value));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  save(true);
});
// After a click, Enter should save the answer rather than press that button again.
frame.addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());

async function showSlide() {
  const { openViewer } = await import("../viewer/viewer.js");
  const viewer = await openViewer(frame.querySelector(".viewer"), `${frame.dataset.url}/source`);
  viewer.showOverlay(viewer.source.overlays[0]?.name ?? "");
  for (const region of regions) {
    region.addEventListener("click", () => {
      for (const other of regions) other.toggleAttribute("aria-current", other === region);
      region.scrollIntoView({ block: "nearest" });
      viewer.jumpTo(region.dataset.box.split(",").map(Number));
    });
  }
  await viewer.tilesOnScreen;
  clock.tilesAreOnScreen();
}

if (!atMicroscope) {
  showSlide().catch(() => tell("The slide cannot be shown. Stop for now, and tell the coordinator."));
}
