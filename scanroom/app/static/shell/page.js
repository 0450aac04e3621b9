// Small behaviours that any page asks for with a data- attribute.

import { tell } from "./http.js";
import { moment } from "./words.js";

/** The server writes UTC, since it cannot know the reader's time zone. */
function showLocalTimes() {
  for (const element of document.querySelectorAll("time[datetime]:not([title])")) {
    element.title = element.textContent;
    element.textContent = moment(element.dateTime);
  }
}

showLocalTimes();
document.addEventListener("htmx:after:swap", showLocalTimes);

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
}, { capture: true });

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]")) target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
  if (target.matches("input[readonly]")) target.select();
  if (target.id === "toast") tell("");
});

// A live page that has lost the server must not pass for a quiet one.
const NO_ANSWER = "Scanroom does not answer. What you see may be out of date.";

document.addEventListener("htmx:error", () => tell(NO_ANSWER));
document.addEventListener("htmx:after:request", (event) => {
  const { response, text } = event.detail.ctx;
  if (response.raw.ok) tell("");
  else tell(response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text).error : NO_ANSWER);
});

// An error may quote a user's text. htmx's `noSwap` would still act on out-of-band markup in it.
document.addEventListener("htmx:before:swap", (event) => {
  if (!event.detail.ctx.response.raw.ok) event.preventDefault();
});
