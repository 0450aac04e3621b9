// Clock events on their way to the server, which alone works out the time from them.
// They are kept until it has them, so a lapse in the network loses none.

import { send, tell } from "../shell/http.js";

export class Events {
  #pending = [];
  #count = 0;
  #offline = false;

  /** `onState` gets the server's view of the read whenever it has heard all that we said. */
  constructor(url, tab, onState) {
    Object.assign(this, { url, tab, onState });
  }

  add(kind) {
    this.#pending.push({ number: ++this.#count, kind, at: performance.now() });
    this.flush();
  }

  async flush() {
    try {
      const state = await this.post("events", {}, { keepalive: this.#pending.length < 500 });
      if (this.#offline) tell("");
      this.#offline = false;
      if (!this.#pending.length) this.onState(state);
    } catch (error) {
      this.#offline = true;
      tell(error.status ? error.message : "Scanroom does not answer. Keep this page open: your time is kept.");
    }
  }

  /** Post to the read's URL, along with every event that the server has not confirmed. */
  async post(path, body, options) {
    const [batch, now] = [[...this.#pending], performance.now()];
    const events = batch.map(({ number, kind, at }) => [number, kind, (now - at) / 1000]);
    const reply = await send(`${this.url}/${path}`, { tab: this.tab, events, ...body }, options);
    this.#pending = this.#pending.filter((event) => !batch.includes(event));
    return reply;
  }
}
