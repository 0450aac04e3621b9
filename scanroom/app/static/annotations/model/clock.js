// Counts the time that someone is at work on the page. A pause over 30 s counts as nothing.

import { send } from "../../shell/http.js";

const PAUSE_S = 30;
const REPORT_MS = 10_000;

let workedS = 0;
let lastS = performance.now() / 1000;

function tick() {
  const nowS = performance.now() / 1000;
  if (nowS - lastS <= PAUSE_S) workedS += nowS - lastS;
  lastS = nowS;
}

for (const type of ["pointerdown", "pointermove", "pointerup", "wheel", "keydown"]) {
  document.addEventListener(type, tick, { capture: true, passive: true });
}

export const secondsIdle = () => performance.now() / 1000 - lastS;

/** Returns a function that gives the seconds worked since this call. */
export function stopwatch() {
  const startS = workedS;
  return () => workedS - startS;
}

/** Adds working time to the layer once it has regions, so that only looking makes no layer. */
export function reportWorkingTime(url, layer) {
  let reportedS = 0;
  function report() {
    const seconds = workedS - reportedS;
    if (!seconds || !layer.revision || !navigator.onLine) return;
    reportedS += seconds;
    send(url, { seconds }, { keepalive: true }).catch(() => (reportedS -= seconds));
  }
  setInterval(report, REPORT_MS);
  addEventListener("pagehide", report);
}
