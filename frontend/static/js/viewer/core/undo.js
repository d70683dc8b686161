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
