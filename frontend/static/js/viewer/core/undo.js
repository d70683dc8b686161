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
}

/** @param {Edit[]} from @param {Edit[]} to */
function move(from, to) {
  const edit = from.pop();
  if (!edit) return undefined;
  edit.flip();
  to.push(edit);
  return edit;
}
