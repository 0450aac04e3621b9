// Keyboard shortcuts, and the sheet that lists them.

import { byId, element } from "../shell/dom.js";

const FIELD = "dialog, [role=menu], textarea, input:not([type=checkbox], [type=range], [type=file])";

/** Such as "Ctrl+Shift+Z". Digits go by position, since some layouts need Shift for them. */
function chordOf(event) {
  const digit = /^Digit(\d)$/.exec(event.code)?.[1];
  if (digit && !event.ctrlKey && !event.metaKey && !event.altKey && !/[+=-]/.test(event.key)) return digit;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const shift = event.shiftKey && /^[A-Z]/.test(key);
  return [(event.ctrlKey || event.metaKey) && "Ctrl", event.altKey && "Alt", shift && "Shift", key].filter(Boolean).join("+");
}

export function bindKeys({ editor, stage, pointer, toolbar, palette }, commands) {
  /** These come first, and give false when they have nothing to act on. */
  const immediate = {
    Escape: () => pointer.cancel() || pointer.tool.cancel?.() || editor.select([]),
    Enter: () => pointer.tool.confirm?.() ?? false,
    Backspace: () => pointer.tool.stepBack?.() ?? false,
    "Ctrl+Z": () => pointer.tool.stepBack?.() ?? false,
    ",": () => toolbar.resize(1 / 1.25),
    ".": () => toolbar.resize(1.25),
    "?": () => byId("shortcuts").showModal(),
  };

  function run(chord) {
    if (chord in immediate && immediate[chord]() !== false) return true;
    if (/^\d$/.test(chord)) return palette.press(Number(chord));
    const command = Object.values(commands).find(({ keys }) => keys.includes(chord));
    if (!command?.applies()) return toolbar.press(chord);
    command.run();
    return true;
  }

  function holdSpace(held) {
    pointer.holdingSpace = held;
    if (held) stage.canvas.dataset.cursor = "grab";
  }

  document.addEventListener("keydown", (event) => {
    if (event.target.closest(FIELD) || !event.key) return;
    // Over the slide, Space pans; elsewhere it must still press the button that has the focus.
    const pans = event.key === " " && Boolean(pointer.at);
    if (pans) holdSpace(true);
    if (pans || run(chordOf(event))) event.preventDefault();
    stage.refresh();
  });
  document.addEventListener("keyup", (event) => {
    if (event.key !== " " || !pointer.holdingSpace) return;
    event.preventDefault();
    holdSpace(false);
  });
  addEventListener("blur", () => holdSpace(false));

  byId("show-shortcuts").addEventListener("click", immediate["?"]);
  for (const { title, keys } of Object.values(commands).filter(({ keys }) => keys.length)) {
    byId("command-keys").append(element("dt", {}, element("kbd", {}, keys[0])), element("dd", {}, title.replace("…", "")));
  }
}
