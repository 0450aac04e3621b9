// The slide page: the viewer, and whatever in the side column points into it.

import { byId } from "../shell/dom.js";
import { isTyping } from "../shell/http.js";
import { openViewer } from "../viewer/viewer.js";
import { driveSignOff } from "./sign_off.js";

const signOff = document.querySelector("#sign-off form");
if (signOff) driveSignOff(signOff);

const frame = document.querySelector(".viewer");
// The frame itself says why a slide cannot be opened.
if (frame) openViewer(frame, byId("slide").dataset.source).then(link, () => {});

function link(viewer) {
  const foci = [...document.querySelectorAll(".foci button")];
  let at = -1;
  if (viewer.source.overlays[0]?.name === "grade") viewer.showOverlay("grade");

  document.addEventListener("click", ({ target }) => {
    const [jump, overlay] = ["[data-jump]", "[data-overlay]"].map((kind) => target.closest(kind));
    if (overlay) viewer.showOverlay(overlay.dataset.overlay);
    if (jump) viewer.jumpTo(jump.dataset.jump.split(",").map(Number));
    if (jump || overlay) frame.scrollIntoView({ block: "nearest" });
    if (foci.includes(jump)) {
      foci[at]?.removeAttribute("aria-current");
      at = foci.indexOf(jump);
      jump.setAttribute("aria-current", "true");
    }
  });

  document.addEventListener("keydown", (event) => {
    if (isTyping(event)) return;
    const step = { j: 1, k: -1 }[event.key.toLowerCase()];
    const focus = step && foci[Math.max(0, at + step)];
    if (focus) {
      focus.scrollIntoView({ block: "nearest" });
      focus.click();
    }
    if (event.key === "?") {
      const keys = byId("keys");
      keys.open = !keys.open;
      (keys.open ? keys : keys.parentElement.firstElementChild).scrollIntoView({ block: "nearest" });
    }
  });
}
