// The column beside the slide: counts, what to do next, and the whole data set as it is painted.

import { byId } from "../shell/dom.js";
import { send, tell } from "../shell/http.js";
import { counted } from "../shell/words.js";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const percent = (share) => `${(100 * share).toFixed(share && share < 0.1 ? 1 : 0)}%`;

export class Summary {
  #rows = [...document.querySelectorAll(".slide-list a")];
  #survey = null;
  #surveyed = 0;
  #view = "";

  constructor(lesson) {
    Object.assign(this, { lesson, page: lesson.page });
  }

  showCounts() {
    const { counts, bySlide, round } = this.lesson.state;
    const isPriming = !this.page.validation && !round;
    document.querySelectorAll("[data-count]").forEach((element, label) => {
      const goal = isPriming && counts[label] < this.page.priming ? ` of ${this.page.priming}` : "";
      element.textContent = counts[label].toLocaleString("en") + goal;
    });
    for (const row of this.#rows) {
      row.querySelector("[data-labels]").textContent = counted(bySlide[row.dataset.slide] ?? 0, "label");
    }
    byId("status").textContent = this.#advice();
  }

  /** `urlOf` gives the heatmap's address for a scan. */
  async repaint(urlOf, view) {
    this.#view = view;
    for (const row of this.#rows) row.firstElementChild.src = `${urlOf(row.dataset.scan)}.png`;
    const round = this.lesson.state.round?.id ?? 0;
    if (round !== this.#surveyed) {
      this.#surveyed = round;
      byId("overall").textContent = "repainting…";
      const survey = await send(`${this.page.url}/survey`).catch((error) => tell(error.message));
      if (round === this.#surveyed) this.#survey = survey;
    }
    if (this.#survey) this.#showShares();
  }

  #showShares() {
    const label = Number(this.#view.split("-")[1] ?? 0);
    const { name } = this.page.classes[label];
    const slides = Object.values(this.#survey.slides);
    for (const row of this.#rows) {
      const { mm2, unsure } = this.#survey.slides[row.dataset.scan] ?? {};
      const text = mm2 && `${percent((mm2[label] ?? 0) / sum(mm2))} ${name}, ${percent(unsure)} unsure`;
      row.querySelector("[data-shares]").textContent = text ?? "";
    }
    const [own, all] = [({ mm2 }) => mm2[label] ?? 0, ({ mm2 }) => sum(mm2)].map((of) => sum(slides.map(of)));
    byId("overall").textContent = `${percent(own / all)} ${name}`;
  }

  #advice() {
    const { counts, round } = this.lesson.state;
    const total = sum(counts);
    if (this.page.validation) {
      return `${counted(total, "label")} saved. The gallery's random sample gives the fairest scores.`;
    }
    if (!round) {
      return this.lesson.isPrimed
        ? "That is enough to begin. Train, and then correct what it gets wrong."
        : `Zoom in, and click ${this.page.priming} clear examples of each class. Labels are saved as you go.`;
    }
    const since = total > round.labels ? `${counted(total - round.labels, "new label")} since.` : "";
    const next = since || "Correct what is wrong on the slide, or answer the gallery.";
    return `Round ${round.number}, from ${counted(round.labels, "label")}. ${next}`;
  }
}
