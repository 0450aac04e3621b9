// The colour of each label, and whether it counts in the score.

export const UNKNOWN = "unknown";

const UNKNOWN_COLOUR = "#2b2b2b";
const SPARE_COLOURS = ["#7cb342", "#8d5524", "#d81b60", "#00695c", "#ffa000"];

/** Fires "change" when a label turns out to have another colour or meaning. */
export class Labels extends EventTarget {
  #known = new Map();

  /** `sets` is a list of [name, labels]. */
  constructor(sets) {
    super();
    this.sets = new Map(sets);
    for (const label of sets.flatMap(([, labels]) => labels)) this.#known.set(label.name, label);
  }

  /** What the server says of labels that are in no set, such as imported ones. */
  learn(described) {
    const news = described.filter(({ name, colour, meaning }) => colour !== this.colour(name) || Boolean(meaning) !== this.counts(name));
    for (const label of news) this.#known.set(label.name, label);
    if (news.length) this.dispatchEvent(new Event("change"));
  }

  counts(name) {
    return Boolean(this.#known.get(name)?.meaning);
  }

  /** A darker shade for outlines, since yellow alone is lost on eosin. */
  edge(name) {
    const packed = Number.parseInt(this.colour(name).slice(1), 16);
    return `rgb(${[16, 8, 0].map((shift) => Math.round(((packed >> shift) & 255) * 0.7)).join(" ")})`;
  }

  colour(name) {
    if (name === UNKNOWN) return UNKNOWN_COLOUR;
    const hash = () => [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0);
    return this.#known.get(name)?.colour ?? SPARE_COLOURS[hash() % SPARE_COLOURS.length];
  }
}
