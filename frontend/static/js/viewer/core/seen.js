/** Which slices the reader has had before their eyes. Only those can be confirmed. */

import { LABEL } from "./marks.js";

/** @typedef {{top: number, left: number, bottom: number, right: number}} Box The ends are excluded. */

// Readers zoom until the body fills the screen. An unmarked rim this wide, of air and body wall, may stay outside it.
const RIM = 1 / 8;

export class Seen {
  /** @param {{seen: number[], to_revisit: number[]}} stored @param {string[]} layers */
  constructor({ seen, to_revisit }, layers) {
    this.ever = new Set(seen);
    /** By layer, the slices that have been on screen only while it was hidden. */
    this.hidden = Object.fromEntries(layers.map((layer) => [layer, new Set(/** @type {number[]} */ ([]))]));
    const again = new Set(to_revisit);
    /** By layer, the slices seen whole with the mask that they have now. */
    this.whole = Object.fromEntries(layers.map((layer) => [layer, new Set(seen.filter((slice) => !again.has(slice)))]));
  }

  /** @param {number} slice @param {string[]} [layers] By default all. */
  has(slice, layers = Object.keys(this.whole)) {
    return this.ever.has(slice) && layers.every((layer) => this.whole[layer].has(slice));
  }

  /** Whether any of it was ever on screen with this layer. The server takes no confirmation without. @param {number} slice @param {string} layer */
  hasShown(slice, layer) {
    return this.ever.has(slice) && !this.hidden[layer].has(slice);
  }

  /**
   * Returns whether that was news.
   * @param {number} slice @param {string[]} layers Those that were shown whole. @param {string[]} [hidden]
   */
  add(slice, layers, hidden = []) {
    const news = !this.has(slice, layers);
    for (const [layer, slices] of Object.entries(this.hidden)) {
      if (!hidden.includes(layer)) slices.delete(slice);
      else if (!this.ever.has(slice)) slices.add(slice);
    }
    this.ever.add(slice);
    for (const layer of layers) this.whole[layer].add(slice);
    return news;
  }

  /** The first and last of the unbroken run of seen slices around one. @param {number} slice @param {string[]} layers */
  runAround(slice, layers) {
    let [first, last] = [slice, slice];
    while (this.has(first - 1, layers)) first--;
    while (this.has(last + 1, layers)) last++;
    return [first, last];
  }

  /** The server keeps one list for all layers, so a slice seen with a layer hidden is to be seen again there. */
  toJSON() {
    const hidden = Object.fromEntries(Object.entries(this.hidden).map(([layer, slices]) => [layer, [...slices]]));
    return { seen: [...this.ever], to_revisit: [...this.ever].filter((slice) => !this.has(slice)), hidden };
  }
}

/** @param {number[]} shape @returns {Box} */
export function wholeBox(shape) {
  return { top: 0, left: 0, bottom: shape[1], right: shape[2] };
}

/** @param {Box} outer @param {Box} inner */
export function encloses(outer, inner) {
  return (
    outer.top <= inner.top && outer.left <= inner.left && outer.bottom >= inner.bottom && outer.right >= inner.right
  );
}

/**
 * Whether seeing this box of a slice is seeing a layer of it: it leaves out no label, and at most a narrow rim.
 * @param {Box} box @param {import("./marks.js").Marks} marks @param {string} layer @param {number} slice
 */
export function showsWhole(box, marks, layer, slice) {
  const [, rows, columns] = marks.shape;
  if (encloses(box, wholeBox(marks.shape))) return true;
  const middle = { top: rows * RIM, left: columns * RIM, bottom: rows * (1 - RIM), right: columns * (1 - RIM) };
  /** @param {number} mark @param {number} offset */
  const labelledOutside = (mark, offset) => {
    if (!(mark & LABEL)) return false;
    const column = offset % columns;
    return offset < box.top * columns || offset >= box.bottom * columns || column < box.left || column >= box.right;
  };
  return encloses(box, middle) && !marks.slice(layer, slice).some(labelledOutside);
}
