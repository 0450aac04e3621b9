// Says whether every edit is saved, and if not, why.

import { byId } from "../../shell/dom.js";
import { counted } from "../../shell/words.js";

function describe({ failure, layer }) {
  const waiting = counted(layer.pending.length, "edit");
  if (!failure) return layer.pending.length ? ["Saving…", "busy", ""] : ["Saved", "ok", ""];
  const kept = layer.pending.length ? `Not yet saved: ${waiting}, kept in this browser.` : "All edits so far are saved.";
  if (!failure.status || failure.status >= 500) {
    return ["Connection lost", "bad", `${kept} Carry on: saving resumes when Scanroom answers.`];
  }
  const cause = failure.status === 401 ? "You have been signed out. Reload the page to sign in." : failure.message;
  return ["Not saving", "bad", `${cause} ${kept}`];
}

export function showStatus({ sync, layer }) {
  function update() {
    const [word, tone, explanation] = describe(sync);
    Object.assign(byId("save-state"), { className: `tag tone-${tone}` });
    // Rewriting the same words would make a screen reader repeat them at every poll.
    for (const [id, text] of [["save-state", word], ["save-trouble", explanation]]) {
      if (byId(id).textContent !== text) byId(id).textContent = text;
    }
    byId("save-trouble").hidden = !explanation;
  }
  sync.addEventListener("state", update);
  addEventListener("online", () => sync.now());
  addEventListener("beforeunload", (event) => layer.pending.length && event.preventDefault());
  update();
}
