// Keeps one empty row at the end of a label set's form.

import { byId } from "../shell/dom.js";

const body = byId("label-rows");

body.addEventListener("input", () => {
  const last = body.lastElementChild;
  if (!last.querySelector('[name="label"]').value) return;
  const row = body.appendChild(last.cloneNode(true));
  row.querySelector('[name="label"]').value = "";
});
