/** Which slices the reader has had before their eyes. Only those can be confirmed. */

import { LABEL } from "./marks.js";

/** @typedef {{top: number, left: number, bottom: number, right: number}} Box The ends are excluded. */

// Readers zoom until the chest fills the screen. An unmarked rim this wide, of air and body wall, may stay outside it.
const RIM = 1 / 8;

export class Seen {
  /** @param {{seen: number[], to_revisit: number[]}} stored */
  constructor({ seen, to_revisit }) {
    this.ever = new Set(seen);
    /** Seen whole, with the masks that they have now. */
    this.whole = new Set(seen);
    for (const slice of to_revisit) this.whole.delete(slice);
  }

  /** Returns whether that was news. @param {number} slice @param {boolean} whole */
  add(slice, whole) {
    const before = this.ever.size + this.whole.size;
    this.ever.add(slice);
    if (whole) this.whole.add(slice);
    return this.ever.size + this.whole.size > before;
  }

  /** The first and last of the unbroken run of seen slices around one. @param {number} slice */
  runAround(slice) {
    let [first, last] = [slice, slice];
    while (this.whole.has(first - 1)) first--;
    while (this.whole.has(last + 1)) last++;
    return [first, last];
  }

  toJSON() {
    return { seen: [...this.ever], to_revisit: [...this.ever].filter((slice) => !this.whole.has(slice)) };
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
 * Whether seeing this box of a slice is seeing the slice: it leaves out no label, and at most a narrow rim.
 * @param {Box} box @param {import("./marks.js").Marks} marks @param {number} slice
 */
export function showsWhole(box, marks, slice) {
  const [, rows, columns] = marks.shape;
  if (encloses(box, wholeBox(marks.shape))) return true;
  const middle = { top: rows * RIM, left: columns * RIM, bottom: rows * (1 - RIM), right: columns * (1 - RIM) };
  /** @param {number} mark @param {number} offset */
  const labelledOutside = (mark, offset) => {
    if (!(mark & LABEL)) return false;
    const column = offset % columns;
    return offset < box.top * columns || offset >= box.bottom * columns || column < box.left || column >= box.right;
  };
  return encloses(box, middle) && !marks.layers.some((layer) => marks.slice(layer, slice).some(labelledOutside));
}
