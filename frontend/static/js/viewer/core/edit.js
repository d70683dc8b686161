/**
 * Changing marks so that the change can be undone.
 *
 * A change is kept as runs of the bits it flipped. Flipping them again undoes it, and once more redoes it. Confirming
 * a whole slice is a single run, so even changes to a thousand slices are cheap to keep.
 */

import { CONFIRMED, LABEL } from "./marks.js";

/** @typedef {import("./marks.js").Marks} Marks */
/** @typedef {{runs: import("./runs.js").Runs, edited: boolean}} Snapshot A slice at one moment. */
/** @typedef {import("./marks.js").SliceName & {before: Snapshot, after: Snapshot}} ChangedSlice */

/** @param {Snapshot} state */
const snapshotOf = ({ runs, edited }) => ({ runs, edited });

class SliceChange {
  /** Start, end and flipped bits of each run, one after the other. @type {number[]} */
  runs = [];
  /** Whether any label changed, and whether any did so out of sight. */
  relabelled = false;
  offScreen = false;

  /** @param {Marks} marks @param {string} layer @param {number} index */
  constructor(marks, layer, index) {
    this.layer = layer;
    this.index = index;
    this.state = marks.states[layer][index];
    /** The slice's flag on the other side of this change. */
    this.otherEdited = this.state.edited;
    /** The slice before this was last done or undone, until that has been announced. @type {Snapshot | null} */
    this.before = snapshotOf(this.state);
  }

  /** @param {Uint8Array} voxels @param {number} offset @param {number} mark @param {number} [end] Of a run of equal marks. */
  write(voxels, offset, mark, end = offset + 1) {
    const { runs } = this;
    const flipped = voxels[offset] ^ mark;
    for (let at = offset; at < end; at++) voxels[at] = mark;
    if (flipped & LABEL) this.relabelled = true;
    const last = runs.length - 1;
    if (last > 0 && runs[last] === flipped && runs[last - 1] === offset) runs[last - 1] = end;
    else runs.push(offset, end, flipped);
  }

  /** @param {Marks} marks */
  flip(marks) {
    const { runs, state } = this;
    this.before = snapshotOf(state);
    const voxels = marks.writable(this.layer, this.index);
    for (let run = 0; run < runs.length; run += 3) {
      for (let offset = runs[run]; offset < runs[run + 1]; offset++) voxels[offset] ^= runs[run + 2];
    }
    [state.edited, this.otherEdited] = [this.otherEdited, state.edited];
    marks.recount(this.layer, this.index);
  }

  /** Whether both change some voxel. @param {SliceChange} other Of the same slice. */
  overlaps(other) {
    const changed = new Uint8Array(this.state.runs.ends.at(-1) ?? 0);
    for (let run = 0; run < other.runs.length; run += 3) changed.fill(1, other.runs[run], other.runs[run + 1]);
    return this.runs.some((start, at) => at % 3 === 0 && changed.subarray(start, this.runs[at + 1]).includes(1));
  }
}

/** One step of the undo history. */
export class Edit {
  /** @type {Map<string, SliceChange>} */
  #changes = new Map();
  /** @type {SliceChange | undefined} */
  #latest;

  /**
   * @param {Marks} marks @param {string} note What was done. @param {boolean} [byReader] False for proposals.
   * @param {Pick<import("./seen.js").Seen, "hasShown">} [seen] By default every slice has been on screen.
   */
  constructor(marks, note, byReader = true, seen = { hasShown: () => true }) {
    this.marks = marks;
    this.note = note;
    this.byReader = byReader;
    this.seen = seen;
  }

  get slices() {
    return [...this.#changes.values()];
  }

  /** @param {string} layer @param {number} index */
  changeOf(layer, index) {
    return this.#changes.get(`${layer}:${index}`);
  }

  /** Make a later change part of this step. @param {SliceChange} change */
  absorb(change) {
    const own = this.changeOf(change.layer, change.index);
    if (own) own.runs = own.runs.concat(change.runs);
    else this.#changes.set(`${change.layer}:${change.index}`, change);
  }

  /** @param {string} layer @param {number} index */
  #change(layer, index) {
    if (this.#latest?.index !== index || this.#latest.layer !== layer) {
      const key = `${layer}:${index}`;
      this.#latest = this.#changes.get(key) ?? new SliceChange(this.marks, layer, index);
      this.#changes.set(key, this.#latest);
      this.marks.writable(layer, index);
    }
    return this.#latest;
  }

  /**
   * Give a voxel a label. It stays confirmed only if the reader sees it change, in a slice that they have looked at.
   * @param {string} layer @param {number} index @param {number} offset @param {number} value @param {boolean} onScreen
   * @param {number} [end] Of a run of voxels that all have the same mark.
   */
  label(layer, index, offset, value, onScreen, end = offset + 1) {
    const voxels = this.marks.slice(layer, index);
    const mark = voxels[offset];
    if ((mark & LABEL) === value) return;
    const change = this.#change(layer, index);
    const staysConfirmed = onScreen && mark >= CONFIRMED && this.seen.hasShown(index, layer);
    change.write(voxels, offset, staysConfirmed ? CONFIRMED | value : value, end);
    change.offScreen ||= !onScreen;
    change.state.edited ||= this.byReader;
  }

  /**
   * Confirm a box of a slice, or withdraw its confirmation.
   * @param {string} layer @param {number} index @param {import("./seen.js").Box} box @param {boolean} confirmed
   */
  confirm(layer, index, { top, left, bottom, right }, confirmed) {
    const columns = this.marks.shape[2];
    const bit = confirmed ? CONFIRMED : 0;
    const voxels = this.marks.slice(layer, index);
    for (let row = top; row < bottom; row++) {
      for (let offset = row * columns + left; offset < row * columns + right; offset++) {
        const mark = voxels[offset];
        if ((mark & CONFIRMED) !== bit) this.#change(layer, index).write(voxels, offset, mark ^ CONFIRMED);
      }
    }
    this.leave(layer, index);
  }

  /**
   * Done with a slice, which then need not stay in memory voxel by voxel.
   * @param {string} layer @param {number} index
   */
  leave(layer, index) {
    this.#latest = undefined;
    this.marks.recount(layer, index);
  }

  /** Bring back a slice exactly as it once was, confirmation included. @param {import("./marks.js").MaskSlice} slice */
  restore({ layer, index, labels, edited = false }) {
    const voxels = this.marks.slice(layer, index);
    for (let offset = 0; offset < labels.length; offset++) {
      if (voxels[offset] !== labels[offset]) this.#change(layer, index).write(voxels, offset, labels[offset]);
    }
    this.leave(layer, index);
    const change = this.#changes.get(`${layer}:${index}`);
    if (!change) return;
    change.offScreen = change.relabelled;
    change.state.edited = edited;
  }

  /** What its slices held before it was last done or undone, and what they hold now. Ask once each time. @returns {ChangedSlice[]} */
  changedSlices() {
    return this.slices.map((change) => {
      const { layer, index, state, before } = change;
      change.before = null; // The history would otherwise keep a copy of the slice for each step.
      return { layer, index, before: before ?? snapshotOf(state), after: snapshotOf(state) };
    });
  }

  /** Nothing more will be written. */
  close() {
    for (const { layer, index } of this.slices) this.leave(layer, index);
  }

  /** Undo it if it is in effect, and redo it if not. */
  flip() {
    for (const change of this.slices) change.flip(this.marks);
  }
}
