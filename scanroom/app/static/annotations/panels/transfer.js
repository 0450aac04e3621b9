// Fills the layer from the model, a file or a colleague, as one step that can be undone.

import { byId } from "../../shell/dom.js";
import { send, telling } from "../../shell/http.js";
import { counted } from "../../shell/words.js";

const NOTE_MS = 6000;
let noteTimer;

/** A warning stays until the next note or edit. */
export function note(text, warning = null) {
  clearTimeout(noteTimer);
  Object.assign(byId("note"), { textContent: [text, warning].filter(Boolean).join(" "), hidden: false });
  if (!warning) noteTimer = setTimeout(() => (byId("note").hidden = true), NOTE_MS);
}

/** Ask the server to add regions. `control` is disabled meanwhile, so that they come only once. */
export const bringIn = telling(async ({ editor, sync }, control, url, options = {}) => {
  control.disabled = true;
  try {
    await sync.now();
    const { added, removed, warning } = await send(url, {}, options);
    await sync.now();
    const flip = (deleted) => (key) => ({ key, before: { deleted: !deleted }, after: { deleted } });
    editor.remember([...added.map(flip(false)), ...removed.map(flip(true))]);
    note(`Added ${counted(added.length, "region")}.`, warning);
  } finally {
    control.disabled = false;
  }
});

export function bindTransfers(page) {
  const { layer, sync, url } = page;
  byId("adopt").addEventListener("click", ({ currentTarget }) => {
    const again = layer.stack.some(({ source }) => source === "model");
    const question = "Fetch the model's regions again? Those you changed stay on top; those you deleted come back.";
    if (!again || confirm(question)) bringIn(page, currentTarget, `${url}/model`);
  });
  byId("import").addEventListener("click", () => byId("import-file").click());
  byId("import-file").addEventListener("change", async ({ target }) => {
    const [file] = target.files;
    if (file) await bringIn(page, byId("import"), `${url}/import?${new URLSearchParams({ name: file.name })}`, { body: file });
    target.value = "";
  });
  sync.addEventListener("state", () => layer.pending.length && (byId("note").hidden = true));
  // A file exported while edits are on their way would lack them.
  sync.addEventListener("state", () => (byId("export").disabled = layer.pending.length > 0));
}
