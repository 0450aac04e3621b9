// Parts marked data-live poll the server. They must not disturb someone who is using the page.

const shown = new WeakMap();
let pressed = false;

for (const type of ["pointerdown", "pointerup", "pointercancel", "dragend"]) {
  document.addEventListener(type, () => { pressed = type === "pointerdown"; }, { capture: true });
}

document.addEventListener("htmx:beforeRequest", (event) => {
  const part = event.target;
  if (part.matches("[data-live]") && document.hidden && shown.has(part)) event.preventDefault();
});

// A swap between press and release loses the click, and one that changes nothing loses a selection.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.target.matches("[data-live]") || !detail.shouldSwap) return;
  if (pressed || shown.get(detail.target) === detail.serverResponse) detail.shouldSwap = false;
  else shown.set(detail.target, detail.serverResponse);
});
