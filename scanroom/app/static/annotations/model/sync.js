// Keeps a layer and the server in step: sends edits in order until each is acknowledged, and fetches
// what other browsers saved. One request runs at a time, so answers cannot overtake each other.

import { send, tell } from "../../shell/http.js";
import { secondsIdle } from "./clock.js";

// Each answer makes the page sort the layer again, so few large batches beat many small.
const BATCH = 5000;
const ABSENT_S = 300;
const POLL_MS = 3000;
const PATIENCE_MS = 10_000;

/** Fires "state" after every attempt, and whenever edits are added. */
export class Sync extends EventTarget {
  /** Why the last attempt failed; `status` is missing if the server never answered. */
  failure = null;
  #queue = Promise.resolve();
  #queued = false;
  #patienceMs = PATIENCE_MS;
  #timer;
  #stopped = false;

  /** Without an outbox the layer is only followed. */
  constructor(layer, url, labels, outbox = null) {
    super();
    Object.assign(this, { layer, url, labels, outbox });
  }

  save(edits) {
    if (!edits.length) return;
    this.outbox.add(edits).catch(() => tell("This browser cannot store edits. Keep the page open until it says Saved."));
    this.layer.push(edits);
    this.dispatchEvent(new Event("state"));
    this.now();
  }

  /** Resolves after an attempt that began later than this call. */
  now() {
    if (!this.#queued) this.#queue = this.#queue.then(() => this.#attempt());
    this.#queued = true;
    return this.#queue;
  }

  stop() {
    this.#stopped = true;
  }

  async #attempt() {
    this.#queued = false;
    clearTimeout(this.#timer);
    try {
      do await this.#exchange(this.layer.pending.slice(0, BATCH));
      while (this.layer.pending.length);
    } catch (error) {
      // A dead link should show soon, but a large layer on a slow one must get through in the end.
      if (error.name === "TimeoutError") this.#patienceMs *= 2;
      this.failure = error;
      this.dispatchEvent(new Event("state"));
    }
    this.#wait();
  }

  #wait() {
    if (this.#stopped) return;
    // Polling for someone who has left would keep their session alive for ever.
    const idle = () => (document.hidden || secondsIdle() > ABSENT_S) && !this.layer.pending.length;
    this.#timer = setTimeout(() => (idle() ? this.#wait() : this.now()), POLL_MS);
  }

  async #exchange(edits) {
    const url = `${this.url}?since=${this.layer.revision}`;
    const answer = await send(url, edits.length ? { edits } : undefined, { signal: AbortSignal.timeout(this.#patienceMs) });
    // A layer goes back in time only when a backup was restored.
    if (answer.revision < this.layer.revision) location.reload();
    if (edits.length) this.outbox.remove(edits);
    for (const cause of Object.values(answer.refused)) tell(`An edit was refused and has been taken back: ${cause}.`);
    this.failure = null;
    this.labels.learn(answer.labels);
    this.layer.receive(answer, edits.length);
    this.dispatchEvent(new Event("state"));
  }
}
