/** Where each layer of the reading stands, and which of them confirming and finishing act on. */

/** @typedef {import("../types.js").ReadingLayer} ReadingLayer */

export class Progress {
  /** The reader's own choice of whether a layer is confirmed with the others. @type {Map<string, boolean>} */
  chosen = new Map();
  /** As the server last said, and as edits have changed it since. @type {Record<string, ReadingLayer>} */
  parts = {};
  /** The layers that get no proposal. @type {string[]} */
  unaided = [];

  /** @param {import("../types.js").ShownLayer[]} layers @param {import("./marks.js").Marks} marks @param {number[]} asked */
  constructor(layers, marks, asked) {
    this.layers = layers;
    this.marks = marks;
    this.asked = asked;
    this.take([]);
  }

  /** They go by id, since a layer may have been renamed since the page was opened. @param {ReadingLayer[]} parts */
  take(parts) {
    for (const { id, name } of this.layers) {
      const blank = { id, name, is_truth: false, finished: false, inherited: false, unreviewed: [] };
      this.parts[name] = parts.find((part) => part.id === id) ?? blank;
    }
  }

  /** The slices asked for that are not wholly confirmed in all these layers. @param {string[]} layers */
  left(layers) {
    return this.asked.filter((slice) => !this.marks.isConfirmed(slice, layers));
  }

  /** @param {string[]} layers */
  fraction(layers) {
    return `${this.asked.length - this.left(layers).length} / ${this.asked.length}`;
  }

  /** Whether it is finished, or came wholly confirmed from another reading. @param {string} layer */
  isDone(layer) {
    const { finished, inherited } = this.parts[layer];
    return finished || (inherited && this.left([layer]).length === 0);
  }

  /** Whether it holds only another reading's mask, or is blank because nobody has proposed or drawn it. @param {string} layer */
  isLeftAlone(layer) {
    const blank = this.unaided.includes(layer) && this.marks.states[layer].every(({ counts }) => counts.size === 0);
    return blank || this.parts[layer].inherited;
  }

  /** Unless the reader chooses so, a layer left alone is taken up only if the scan cannot be finished without. */
  get confirming() {
    const wanted = this.layers.filter(({ name, main }) => this.chosen.get(name) ?? (main || !this.isLeftAlone(name)));
    return wanted.map(({ name }) => name).filter((name) => !this.isDone(name));
  }

  /**
   * The layers that the worklist counts: see `confirmed_count` on the server.
   * @param {boolean} open Whether the reading is.
   */
  counted(open) {
    /** @param {string} name */
    const isBegun = (name) =>
      !this.parts[name].inherited &&
      (this.parts[name].unreviewed.length > 0 || this.marks.states[name].some(({ confirmed }) => confirmed > 0));
    return this.layers.filter(({ name, main }) => main || (open && isBegun(name))).map(({ name }) => name);
  }

  /** The main layers that keep the reading from being finished. */
  get mainLeft() {
    return this.layers.filter(({ name, main }) => main && !this.isDone(name)).map(({ name }) => name);
  }
}
