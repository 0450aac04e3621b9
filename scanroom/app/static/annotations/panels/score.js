// The score of the saved regions. The server computes it, by the code that scores the model's.

import { byId, element } from "../../shell/dom.js";
import { send } from "../../shell/http.js";

const percent = (value) => (value === null || value === undefined ? "–" : `${value}%`);

function show({ grade, notes, sign_off_url: signOffUrl }) {
  const minor = grade?.minor_pattern ? `, minor ${grade.minor_pattern}` : "";
  byId("score").textContent = !grade ? "No score" : grade.grade_group ? grade.score + minor : "Benign";
  byId("grade-group").textContent = grade?.grade_group ? `Grade Group ${grade.grade_group}` : "";
  byId("tumour-percent").textContent = percent(grade?.tumour_percent);
  for (const pattern of [3, 4, 5]) byId(`pattern-${pattern}`).textContent = percent(grade?.pattern_percent[pattern]);
  byId("score-notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
  Object.assign(byId("to-sign-off"), { hidden: !signOffUrl, href: signOffUrl ?? "" });
}

export function showScore({ layer, sync, url }) {
  let scored = -1;
  let asking = false;

  /** A score that lags behind the regions is greyed, and cannot go into the sign-off. */
  async function update() {
    const stale = scored !== layer.revision || layer.pending.length > 0;
    byId("score-panel").ariaBusy = stale;
    byId("to-sign-off").inert = stale;
    if (asking || scored === layer.revision || layer.pending.length) return;
    const { revision } = layer;
    asking = true;
    const answer = await send(`${url}/score`).catch(() => null);
    asking = false;
    if (!answer) return;
    scored = revision;
    show(answer);
    update();
  }

  sync.addEventListener("state", update);
  update();
}
