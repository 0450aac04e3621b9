// What can be done to the selection, whether by button, menu or key.

import { byId } from "../shell/dom.js";
import * as operations from "./model/operations.js";
import { boxAround, centreOf } from "./model/shapes.js";

/** Each command has a title, its keys (the first is the one shown), `applies()` and `run(point)`. */
export function commandsFor({ editor, stage, pointer, list, details, history, palette }) {
  let copied = [];
  const some = (test = () => true) => () => editor.selected.some(test);
  const always = () => true;
  const command = (title, keys, applies, run) => ({ title, keys, applies, run });
  const { accept, fillHoles, hasHoles, merge, paste, remove, split } = operations;

  function step(by) {
    const region = list.next(by);
    if (!region) return;
    editor.select([region]);
    stage.zoomTo(region.box);
  }

  function toggleRegions() {
    stage.blank = !stage.blank;
    byId("blank").ariaPressed = stage.blank;
    stage.refresh();
  }

  return {
    undo: command("Undo", ["Ctrl+Z"], () => editor.undoSteps.length > 0, () => pointer.tool.stepBack?.() || editor.undo()),
    redo: command("Redo", ["Ctrl+Y", "Ctrl+Shift+Z"], () => editor.redoSteps.length > 0, () => editor.redo()),
    all: command("Select all that are listed", ["Ctrl+A"], always, () => editor.select(list.rows.filter((region) => editor.shows(region)))),
    next: command("Go to the next region in the list", ["N"], always, () => step(1)),
    previous: command("Go to the previous one", ["Shift+N"], always, () => step(-1)),
    accept: command("Accept the model’s label", ["A"], some(({ suggested }) => suggested), () => accept(editor)),
    details: command("Edit label and attributes…", ["I"], some(), () => details.open(palette.labels)),
    copy: command("Copy", ["Ctrl+C"], () => editor.selection.size > 0 && getSelection().isCollapsed, () => (copied = editor.selected)),
    paste: command("Paste", ["Ctrl+V"], () => copied.length > 0, (point) => paste(editor, copied, point ?? pointer.at?.point ?? centreOf(stage.view))),
    merge: command("Merge", ["M"], () => editor.selected.filter(({ area }) => area).length > 1, () => merge(editor)),
    split: command("Split into its pieces", ["Shift+M"], some(({ geometry }) => geometry.type === "MultiPolygon"), () => split(editor)),
    fill: command("Fill holes", ["Shift+H"], some(hasHoles), () => fillHoles(editor)),
    zoom: command("Zoom to", ["Z"], some(), () => stage.zoomTo(boxAround(editor.selected))),
    hide: command("Hide", ["X"], some(), () => {
      editor.setHidden(editor.hiddenKeys, editor.selection, true);
      editor.select([]);
    }),
    show: command("Show hidden regions", ["Shift+X"], () => editor.hiddenKeys.size > 0, () => editor.setHidden(editor.hiddenKeys, [...editor.hiddenKeys], false)),
    blank: command("See the bare slide, and back", ["Q"], always, toggleRegions),
    history: command("History", [], () => editor.selection.size === 1, () => history.open(editor.selected[0])),
    remove: command("Delete", ["Delete", "Backspace"], some(), () => remove(editor)),
  };
}

/** Buttons with a data-command run it, and are disabled while it does not apply. */
export function bindButtons(commands, editor) {
  const buttons = [...document.querySelectorAll("[data-command]")];
  for (const button of buttons) button.addEventListener("click", () => commands[button.dataset.command].run());
  const update = () => buttons.forEach((button) => (button.disabled = !commands[button.dataset.command].applies()));
  editor.addEventListener("change", update);
  update();
}
