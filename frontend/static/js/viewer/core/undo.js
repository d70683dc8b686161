/** @typedef {import("./edit.js").Edit} Edit */

export const UNDO_DEPTH = 500;

export class UndoHistory {
  /** @type {Edit[]} */
  done = [];
  /** @type {Edit[]} */
  undone = [];

  /** @param {Edit} edit */
  add(edit) {
    this.done = [...this.done, edit].slice(-UNDO_DEPTH);
    this.undone = [];
  }

  /** Returns the edit that was undone, if there was one. */
  undo() {
    return move(this.done, this.undone);
  }

  redo() {
    return move(this.undone, this.done);
  }

  /**
   * Make the latest step part of an earlier one, unless a step between them changed the same voxels. Returns whether it did.
   * @param {Edit | undefined} earlier
   */
  joinLatest(earlier) {
    const [at, latest] = [earlier ? this.done.indexOf(earlier) : -1, this.done.at(-1)];
    if (!earlier || !latest || at < 0) return false;
    const between = this.done.slice(at + 1, -1);
    const pairs = latest.slices.map((change) => ({ change, others: between.flatMap((edit) => edit.changeOf(change.layer, change.index) ?? []) }));
    if (pairs.some(({ change, others }) => others.some((other) => other.overlaps(change)))) return false;
    for (const { change, others } of pairs) {
      // It now comes before the others, so the slice is edited under each of them.
      change.otherEdited = (others[0] ?? change).otherEdited;
      for (const other of others) other.otherEdited = true;
      earlier.absorb(change);
    }
    this.done.pop();
    return true;
  }

  /** Undoing must not change what was merged in from elsewhere, so it stops short of any step on the same voxels. @param {Edit} merged */
  forgetUnder(merged) {
    const theirs = new Map(merged.slices.map((change) => [change.state, change]));
    /** @param {Edit} edit */
    const overlaps = (edit) => edit.slices.some((change) => theirs.get(change.state)?.overlaps(change));
    for (const steps of [this.done, this.undone]) {
      steps.splice(0, steps.findLastIndex(overlaps) + 1);
      for (const change of steps.flatMap((edit) => edit.slices)) change.otherEdited ||= theirs.has(change.state) && change.state.edited;
    }
  }
}

/** @param {Edit[]} from @param {Edit[]} to */
function move(from, to) {
  const edit = from.pop();
  if (!edit) return undefined;
  edit.flip();
  to.push(edit);
  return edit;
}
