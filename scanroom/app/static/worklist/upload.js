// Sends slide files one after another, each with its own progress and outcome.

import { byId, stamp } from "../shell/dom.js";
import { csrfToken } from "../shell/http.js";

const form = byId("upload");
const sent = byId("sent");
let queue = Promise.resolve();
let unfinished = 0;

/** `fetch` cannot report how much of a body has gone. */
function post(file, details, progress) {
  const maxGb = Number(form.dataset.maxGb);
  if (file.size > maxGb * 2 ** 30) return { error: `It is over ${maxGb} GB. Copy it into a watched folder.` };
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", `${form.action}?${new URLSearchParams([["name", file.name], ...details])}`);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", csrfToken());
    request.upload.onprogress = ({ loaded, total }) => { progress.value = total ? loaded / total : 1; };
    request.onloadend = () => resolve(request.response ?? { error: "It did not get through. Send it again." });
    request.send(file);
  });
}

function enqueue(file, details) {
  const { root, link, name, progress, outcome } = stamp("sent-file");
  name.textContent = file.name;
  sent.querySelector("ul").append(root);
  unfinished += 1;
  queue = queue.then(async () => {
    const { error, id } = await post(file, details, progress);
    progress.remove();
    if (id) link.href = form.dataset.slideUrl.replace(/0$/, id);
    outcome.className = error ? "text-danger" : "tag tone-ok";
    outcome.textContent = error ?? "uploaded";
    unfinished -= 1;
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const details = [...new FormData(form)].filter(([, value]) => value);
  sent.hidden = false;
  for (const file of form.elements.files.files) enqueue(file, details);
  form.elements.files.value = "";
});

addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
