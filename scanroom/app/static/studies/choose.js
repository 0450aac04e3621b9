import { byId } from "../shell/dom.js";

byId("tick-all")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll('[name="scan"]')) box.checked = target.checked;
});
