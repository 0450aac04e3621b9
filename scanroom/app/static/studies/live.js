import { byId } from "../shell/dom.js";

// A live page waits while the coordinator is in the middle of something that a redraw would undo.

function isBusy() {
  const study = byId("study");
  const filled = [...study.querySelectorAll("input:not([type=hidden])")].some(({ value }) => value);
  return filled || study.querySelector("details[open], input:focus");
}

document.addEventListener("htmx:before:request", (event) => {
  if (document.hidden || isBusy()) event.preventDefault();
});
