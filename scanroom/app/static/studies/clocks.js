// The two ways a read is timed. Each has `toggle()`, `hasRun`, and `update(state)` for the server's view.

import { byId } from "../shell/dom.js";

const BEAT_MS = 5000;

/** Runs while tiles are on screen, the tab is visible and the reader is not on a break. */
export class ScreenClock {
  hasRun = false;
  #ready = false;
  #running = false;
  #onBreak = false;
  #lastInput = performance.now();

  constructor(events, { idle_s }) {
    this.events = events;
    document.addEventListener("visibilitychange", () => this.#follow("hidden"));
    for (const name of ["keydown", "pointermove", "pointerdown", "wheel"]) {
      addEventListener(name, () => (this.#lastInput = performance.now()), { capture: true });
    }
    for (const id of ["pause", "resume"]) byId(id).addEventListener("click", () => this.toggle());
    setInterval(() => {
      if (!this.#running) return;
      if (performance.now() - this.#lastInput > idle_s * 1000) this.toggle("idle");
      else events.add("beat");
    }, BEAT_MS);
  }

  tilesAreOnScreen() {
    this.#ready = true;
    this.#follow();
  }

  /** The slide is covered for a break, so that no looking goes untimed. */
  toggle(cause = "break") {
    this.#onBreak = !this.#onBreak;
    byId("cover").hidden = !this.#onBreak;
    byId("read").classList.toggle("on-break", this.#onBreak);
    document.activeElement.blur();
    this.#follow(cause);
  }

  update() {}

  #follow(cause) {
    const running = this.#ready && !this.#onBreak && !document.hidden;
    if (running === this.#running) return;
    this.#running = running;
    this.hasRun = true;
    this.#lastInput = performance.now();
    this.events.add(running ? "shown" : cause);
    byId("clock").textContent = running ? "Timing" : "Paused";
    byId("clock").className = `tag tone-${running ? "ok" : "warn"}`;
  }
}

/** The microscope's stopwatch. The server holds it, so every tab shows the same one. */
export class Stopwatch {
  #state;

  constructor(events, state) {
    this.events = events;
    this.update(state);
    byId("watch").addEventListener("click", () => this.toggle());
    byId("leave").addEventListener("click", () => this.#state.running && this.toggle());
    document.addEventListener("visibilitychange", () => document.hidden || events.flush());
    setInterval(() => this.#draw(), 250);
    setInterval(() => document.hidden || events.flush(), BEAT_MS);
  }

  get seconds() {
    const { seconds, running, at } = this.#state;
    return seconds + (running ? (performance.now() - at) / 1000 : 0);
  }

  get hasRun() {
    return this.seconds > 0;
  }

  toggle() {
    this.update({ seconds: this.seconds, running: !this.#state.running });
    this.events.add(this.#state.running ? "watch-started" : "watch-stopped");
    document.activeElement.blur();
  }

  update({ seconds, running }) {
    this.#state = { seconds, running, at: performance.now() };
    this.#draw();
  }

  #draw() {
    const whole = Math.floor(this.seconds);
    byId("stopwatch").textContent = `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
    byId("stopwatch").classList.toggle("running", this.#state.running);
    byId("watch").firstChild.textContent = this.#state.running ? "Stop" : this.hasRun ? "Go on" : "Start";
  }
}
