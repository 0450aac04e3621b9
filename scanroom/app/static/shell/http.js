// Calls to Scanroom from a page, and the line that tells the user when one fails.

import { byId } from "./dom.js";

export const csrfToken = () => document.querySelector('meta[name="csrf-token"]').content;

/** Send JSON and return the JSON answer. A refusal throws an Error with `status` and `body`. */
export async function send(url, body, { method = body === undefined ? "GET" : "POST", ...rest } = {}) {
  const response = await fetch(url, {
    method,
    headers: { Accept: "application/json", "Content-Type": "application/json", "X-CSRFToken": csrfToken() },
    body: body === undefined ? undefined : JSON.stringify(body),
    ...rest,
  });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const answer = isJson ? await response.json() : null;
  if (response.ok) return answer;
  const error = new Error(answer?.error ?? `Scanroom answered ${response.status}.`);
  throw Object.assign(error, { status: response.status, body: answer });
}

/** Show a line at the foot of the page; an empty text hides it. */
export function tell(text) {
  const line = byId("toast");
  line.textContent = text;
  line.hidden = !text;
}

/** Wraps a call to the server, so that a failure is told to the user. */
export const telling = (act) => async (...given) => {
  tell("");
  try {
    await act(...given);
  } catch (error) {
    tell(error.status ? error.message : "Scanroom does not answer. Try again when the connection is back.");
  }
};

/** Whether a key press is meant for a field or the browser, and so is not a shortcut. */
export function isTyping(event) {
  const field = "textarea, select, input:not([type=radio], [type=checkbox], [type=range])";
  return event.ctrlKey || event.metaKey || event.altKey || Boolean(event.target.closest?.(field));
}
