// Small behaviours that any page asks for with a data- attribute.

import { csrfToken, tell } from "./http.js";
import { moment } from "./words.js";

/** The server writes UTC, since it cannot know the reader's time zone. */
function showLocalTimes() {
  for (const element of document.querySelectorAll("time[datetime]:not([title])")) {
    element.title = element.textContent;
    element.textContent = moment(element.dateTime);
  }
}

showLocalTimes();
document.addEventListener("htmx:afterSwap", showLocalTimes);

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

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
});

// A live page that has lost the server must not pass for a quiet one.
document.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful } }) => {
  if (successful) tell("");
  else if (xhr.getResponseHeader("Content-Type")?.includes("json")) tell(JSON.parse(xhr.response).error);
});
document.addEventListener("htmx:sendError", () => {
  tell("Scanroom does not answer. What you see may be out of date.");
});
