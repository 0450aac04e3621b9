import { byId } from "../shell/dom.js";
import { openViewer } from "../viewer/viewer.js";

const frame = byId("adjudication");
// If the slide cannot be shown, the viewer says why, and a decision can still be entered.
openViewer(frame.querySelector(".viewer"), frame.dataset.source).catch(() => {});
