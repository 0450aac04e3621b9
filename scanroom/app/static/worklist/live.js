// Parts marked data-live poll the server. They must not disturb someone who is using the page.

const shown = new WeakMap();
let pressed = false;

for (const type of ["pointerdown", "pointerup", "pointercancel", "dragend"]) {
  document.addEventListener(type, () => { pressed = type === "pointerdown"; }, { capture: true });
}

document.addEventListener("htmx:before:request", (event) => {
  const part = event.target;
  if (part.matches("[data-live]") && document.hidden && shown.has(part)) event.preventDefault();
});

// A swap between press and release loses the click, and one that changes nothing loses a selection.
document.addEventListener("htmx:before:swap", (event) => {
  const { target, text } = event.detail.ctx;
  if (!target.matches("[data-live]") || event.defaultPrevented) return;
  if (pressed || shown.get(target) === text) event.preventDefault();
  else shown.set(target, text);
});
