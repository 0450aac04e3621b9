// The superpixels that the server asks about, answered one after another.

import { byId, element } from "../shell/dom.js";
import { send, tell } from "../shell/http.js";

const SKIPPED = -1;

export class Gallery {
  #questions = [];
  #at = 0;
  #skipped = [];
  #askedOf = undefined;

  /** `retrain` runs after each batch. `visit` takes a scan and a cell. */
  constructor(lesson, { retrain, visit }) {
    Object.assign(this, { lesson, retrain, page: lesson.page, element: byId("gallery") });
    for (const button of this.element.querySelectorAll(".answers [data-answer]")) {
      button.addEventListener("click", () => this.answer(Number(button.dataset.answer)));
    }
    byId("skip").addEventListener("click", () => this.skip());
    byId("this-slide").addEventListener("change", () => this.ask());
    byId("locate").addEventListener("click", (event) => {
      event.preventDefault();
      if (this.#current) visit(this.#current.scan, this.#current.cell);
    });
    lesson.addEventListener("labels", ({ detail }) => this.#follow(detail));
  }

  get isOpen() {
    return !this.element.hidden;
  }

  set isOpen(open) {
    this.element.hidden = !open;
    if (open && this.#askedOf !== this.#round) this.ask();
  }

  async ask(first = () => this.lesson.settled()) {
    if (this.#isBusy) return;
    this.element.ariaBusy = "true";
    try {
      await first();
      const scan_id = byId("this-slide").checked ? this.page.scan : null;
      const skipped = this.#skipped.slice(-10_000);
      const { questions } = await send(`${this.page.url}/questions`, { skipped, scan_id });
      [this.#questions, this.#at, this.#askedOf] = [questions, 0, this.#round];
      byId("queue").replaceChildren(...questions.map((one, index) => this.#thumbnail(one, index)));
      // Nobody should answer about a picture that they have not seen.
      await questions[0]?.button.firstElementChild.decode().catch(() => {});
      this.#show();
    } catch (error) {
      tell(error.message);
    } finally {
      this.element.ariaBusy = "false";
    }
  }

  answer(label) {
    const question = this.#current;
    if (!question || this.#isBusy) return;
    const before = question.answer;
    this.lesson.change(question.scan, "labels", { labels: { [question.cell]: label } }).then((saved) => {
      if (!saved) this.#reopen(question, before);
    });
    this.#settle(question, label);
  }

  skip() {
    const question = this.#current;
    if (!question || this.#isBusy) return;
    if (question.answer >= 0) this.lesson.change(question.scan, "labels", { labels: { [question.cell]: null } });
    this.#skipped.push([question.scan, question.cell]);
    this.#settle(question, SKIPPED);
  }

  step(by) {
    this.#at = Math.max(0, Math.min(this.#at + by, this.#questions.length - 1));
    this.#show();
  }

  get #current() {
    return this.#questions[this.#at];
  }

  get #round() {
    return this.lesson.state.round?.id ?? null;
  }

  get #isBusy() {
    return this.element.ariaBusy === "true";
  }

  #settle(question, answer) {
    question.answer = answer;
    const isOpen = (one) => one.answer === undefined;
    const following = this.#questions.findIndex((one, index) => index > this.#at && isOpen(one));
    const next = following < 0 ? this.#questions.findIndex(isOpen) : following;
    if (next >= 0) this.#at = next;
    this.#show();
    if (next < 0) {
      this.ask(() => this.lesson.settled().then(() => this.lesson.isPrimed && this.retrain()));
    }
  }

  /** A label can also change by an undo, or on the slide. */
  #follow({ scan, changes }) {
    for (const { cell, label } of changes) {
      const question = this.#questions.find((one) => one.scan === scan && one.cell === cell);
      if (!question || (question.answer === SKIPPED && label === null)) continue;
      if (label === null) this.#reopen(question);
      else question.answer = label;
    }
    this.#show();
  }

  #reopen(question, answer) {
    question.answer = answer;
    if (this.#questions.includes(question)) this.#at = this.#questions.indexOf(question);
    this.#show();
  }

  #thumbnail(question, index) {
    const src = `${this.page.dataUrl}/slides/${question.scan}/superpixels/${question.cell}.jpg`;
    const image = element("img", { src, alt: `Superpixel ${index + 1}` });
    question.button = element("button", { className: "crop", onclick: () => this.step(index - this.#at) }, image);
    return element("li", {}, question.button);
  }

  #show() {
    const { classes } = this.page;
    for (const question of this.#questions) {
      const { button, answer } = question;
      button.ariaCurrent = question === this.#current ? "true" : null;
      button.style.setProperty("--answer", classes[answer]?.colour ?? "");
      if (answer === undefined) delete button.dataset.answer;
      else button.dataset.answer = classes[answer]?.name ?? "Skipped";
    }
    const current = this.#current;
    byId("question").hidden = !current;
    byId("asking").textContent = current
      ? `${this.#at + 1} of ${this.#questions.length}: what is inside the outline?`
      : "There is nothing left to ask about.";
    byId("whence").textContent = current?.name ?? "";
    if (current) byId("question").src = current.button.firstElementChild.src;
  }
}
