// The page's link to its set on the server. Changes are sent one at a time, in order.

import { send, tell } from "../shell/http.js";

/** Fires "state" after any answer, and "labels" with {scan, changes} when labels change. */
export class Lesson extends EventTarget {
  #line = Promise.resolve();
  #waiting = 0;
  #done = [];
  #turning = null;

  constructor(page) {
    super();
    this.page = page;
    this.state = page.state;
    addEventListener("beforeunload", (event) => this.#waiting && event.preventDefault());
    if (page.mayLabel) this.#turn();
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get isPrimed() {
    return !this.page.validation && this.state.counts.every((count) => count >= this.page.priming);
  }

  /** `how` is "labels", "stroke" or "annotations". Resolves to the changes, or null if refused. */
  change(scan, how, body) {
    return this.#inTurn(async () => {
      const changes = await this.#post(scan, how, body, (made) => this.#done.push({ scan, made }));
      this.#turn();
      return changes;
    }, "That was not saved.");
  }

  undo() {
    return this.#inTurn(async () => {
      if (!this.canUndo) return;
      const { scan, made } = this.#done.at(-1);
      const labels = Object.fromEntries(made.map(({ cell, was }) => [cell, was]));
      await this.#post(scan, "labels", { labels });
      this.#done.pop();
      this.#take({});
      this.#turn();
    }, "That was not undone.");
  }

  retrain() {
    return this.#inTurn(async () => {
      // The last few rotations are worth a moment's wait; a long backlog is not.
      await Promise.race([this.#turning, new Promise((resolve) => setTimeout(resolve, 400))]);
      this.#take(await send(`${this.page.url}/rounds`, {}));
      return true;
    }, "It was not retrained.");
  }

  /** Resolves when all that was asked before has been answered. */
  settled() {
    return this.#line;
  }

  async #post(scan, how, body, onChange) {
    const answer = await send(`${this.page.url}/slides/${scan}/${how}`, body);
    if (answer.changes.length) onChange?.(answer.changes);
    this.dispatchEvent(new CustomEvent("labels", { detail: { scan, changes: answer.changes } }));
    this.#take(answer);
    return answer.changes;
  }

  #inTurn(action, failure) {
    this.#waiting += 1;
    this.#line = this.#line
      .then(action)
      .then((result) => (tell(""), result))
      .catch((error) => {
        tell(`${failure} ${error.status ? error.message : "Scanroom does not answer."}`);
        return null;
      })
      .finally(() => (this.#waiting -= 1));
    return this.#line;
  }

  #take({ state = this.state }) {
    this.state = state;
    this.dispatchEvent(new Event("state"));
  }

  /** Have the server compute new labels' rotations while the user is looking at the tissue. */
  #turn() {
    this.#turning ??= (async () => {
      const unreadable = new Set();
      const next = () => this.state.unturned.find(([scan]) => !unreadable.has(scan))?.[0];
      for (let scan = next(); scan; scan = next()) {
        try {
          const { state } = await send(`${this.page.url}/slides/${scan}/turns`, {});
          this.#take({ state: { ...this.state, unturned: state.unturned } });
        } catch {
          unreadable.add(scan); // Its labels are still trained on, unturned.
        }
      }
    })().finally(() => (this.#turning = null));
  }
}
