// The draft page has several forms. None may lose, or start without, an unsaved protocol.

import { byId } from "../shell/dom.js";

const terms = byId("terms");
const enrol = byId("enrol");
const SCROLLED = `scrolled:${location.pathname}`;
let unsaved = false;

function noteUnsaved() {
  unsaved = true;
  byId("unsaved").hidden = false;
  document.querySelector("#start button").disabled = true;
}

// Someone may have typed before this script arrived.
const typed = [...terms.querySelectorAll("input, textarea")];
if (typed.some((field) => field.value !== field.defaultValue)) noteUnsaved();
terms.addEventListener("input", noteUnsaved);
terms.addEventListener("submit", () => (unsaved = false));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

enrol.elements.user.addEventListener("change", ({ target }) => {
  for (const label of enrol.querySelectorAll("[data-new]")) {
    label.hidden = label.control.disabled = Boolean(target.value);
  }
});

// Adding ten readers should not mean scrolling down ten times. A refusal is read at the top.
enrol.addEventListener("submit", () => sessionStorage.setItem(SCROLLED, scrollY));
if (!document.querySelector("main > .alert-danger")) {
  scrollTo({ top: Number(sessionStorage.getItem(SCROLLED)), behavior: "instant" });
}
sessionStorage.removeItem(SCROLLED);
