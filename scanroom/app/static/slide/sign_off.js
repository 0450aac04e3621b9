// The sign-off form, from the keyboard.

import { isTyping } from "../shell/http.js";

const FIGURES = ["tumour_percent", "pattern4_percent", "pattern5_percent", "minor_pattern"];

export function driveSignOff(form) {
  const fields = form.elements;
  const panel = form.closest("details");
  const model = JSON.parse(form.dataset.model);
  const typed = new Set();
  let primary = null;

  /** Figures that the pathologist did not type belong to the score that they came with. */
  function followScore() {
    const score = fields.score.value;
    const isCancer = score.includes("+");
    if (!isCancer) typed.clear();
    for (const name of FIGURES) {
      const keep = typed.has(name) || (isCancer && name === "tumour_percent" && fields[name].value);
      if (fields[name] && !keep) fields[name].value = (score === model.score && model[name]) || "";
    }
  }

  function choose(score) {
    for (const radio of fields.score) radio.checked = radio.value === score;
    followScore();
  }

  function cycle(select) {
    select.selectedIndex = (select.selectedIndex + 1) % select.length;
  }

  function typePattern(pattern) {
    // Between the two digits nothing is chosen, so half a score cannot be signed.
    if (primary) choose(`${primary}+${pattern}`);
    else for (const radio of fields.score) radio.checked = false;
    primary = primary ? null : pattern;
  }

  const keys = {
    3: () => typePattern(3),
    4: () => typePattern(4),
    5: () => typePattern(5),
    b: () => choose("benign"),
    u: () => choose("ungradable"),
    a: () => {
      typed.clear();
      fields.tumour_percent.value = "";
      choose(model.score);
    },
    c: () => cycle(fields.cribriform),
    i: () => cycle(fields.intraductal),
    p: () => cycle(fields.perineural),
    t: () => fields.tumour_percent.focus(),
    m: () => fields.comment.focus(),
  };

  form.addEventListener("input", ({ target }) => {
    primary = null;
    if (target.name === "score") followScore();
    else typed.add(target.name);
  });
  fields.tumour_percent.addEventListener("focus", ({ target }) => target.select());

  // Ahead of the viewer, so that the plus in a typed "3+4" does not zoom.
  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (event.repeat || key === "shift") return;
    if (key === "enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      if (panel.open) fields.next.click();
    } else if (key === "escape") {
      primary = null;
      document.activeElement.blur();
    } else if (key === "+" && primary) {
      event.stopPropagation();
    } else if (keys[key] && !isTyping(event)) {
      event.preventDefault();
      if (!"345".includes(key)) primary = null;
      panel.open = true;
      panel.scrollIntoView({ block: "nearest" });
      keys[key]();
    }
  }, { capture: true });
}
