// Ticking slides in the worklist, and the bar of actions that goes with them.

import { byId } from "../shell/dom.js";

const bar = byId("bulk");
const ticks = () => [...document.querySelectorAll('input[name="id"][form="bulk"]')];
let lastTicked = null;

function showSelection() {
  const boxes = ticks();
  const count = boxes.filter((box) => box.checked).length;
  const { total = 0, totalWords } = document.querySelector("[data-total]")?.dataset ?? {};
  const wholePage = count > 0 && count === boxes.length;
  const all = byId("tick-all");
  if (all) Object.assign(all, { checked: wholePage, indeterminate: count > 0 && !wholePage });

  const every = byId("every");
  every.hidden = !wholePage || Number(total) <= count;
  every.querySelector("span").textContent = `All that match (${totalWords})`;
  if (every.hidden) bar.elements.every.checked = false;
  const chosen = bar.elements.every.checked ? totalWords : count;
  byId("chosen").textContent = `${chosen} selected`;
  bar.hidden = count === 0;
}

function tick({ target, shiftKey }) {
  const boxes = ticks();
  let range = target.id === "tick-all" ? boxes : [];
  if (boxes.includes(target)) {
    if (shiftKey && boxes.includes(lastTicked)) {
      const ends = [boxes.indexOf(lastTicked), boxes.indexOf(target)];
      range = boxes.slice(Math.min(...ends), Math.max(...ends) + 1);
    }
    lastTicked = target;
  }
  for (const box of range) box.checked = target.checked;
  showSelection();
}

if (bar) {
  document.addEventListener("click", (event) => event.target.matches("[type=checkbox]") && tick(event));
  document.addEventListener("htmx:after:swap", showSelection);
  addEventListener("pageshow", showSelection);

  // Enter would otherwise press the bar's first button, whichever field it was typed in.
  bar.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    if (event.target.nextElementSibling.matches("button")) event.target.nextElementSibling.click();
  });

  bar.addEventListener("submit", (event) => {
    const uncases = event.submitter.value === "describe" && !bar.elements.case_name.value.trim();
    if (uncases && !confirm("Take these slides out of their cases?")) event.preventDefault();
  });
}
