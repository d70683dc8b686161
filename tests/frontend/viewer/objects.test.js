import assert from "node:assert/strict";
import { test } from "node:test";

import { NOBODY, READER, THIS_GESTURE, authorsIn, frameOf, holds, labelsWith } from "../../../frontend/static/js/assist/object-rules.js";
import { Edit } from "../../../frontend/static/js/viewer/core/edit.js";
import { CONFIRMED, Marks, UNSURE } from "../../../frontend/static/js/viewer/core/marks.js";
import { Runs } from "../../../frontend/static/js/viewer/core/runs.js";
import { UndoHistory } from "../../../frontend/static/js/viewer/core/undo.js";

const bytes = (...values) => Uint8Array.from(values);

function write(marks, history, index, offset, value) {
  const edit = new Edit(marks, "Step");
  edit.label("layer", index, offset, value, true);
  edit.close();
  history.add(edit);
  return edit;
}

test("an object adds to background only, and not to what is confirmed or was erased by hand", () => {
  const [marks, authors, all] = [bytes(0, 2, UNSURE, CONFIRMED, 0), bytes(NOBODY, NOBODY, NOBODY, NOBODY, READER), bytes(1, 1, 1, 1, 1)];

  assert.deepEqual(labelsWith(marks, authors, all, { label: 1, add: true }, false), { labels: bytes(1, 2, UNSURE, CONFIRMED, 0), spared: true });
  assert.deepEqual(labelsWith(marks, authors, all, { label: 1, add: true }, true).labels, bytes(1, 2, UNSURE, 1, 1));
});

test("a removal takes its own label only, and not what was drawn by hand", () => {
  const { labels } = labelsWith(bytes(1, 2, 1), bytes(NOBODY, NOBODY, READER), bytes(1, 1, 1), { label: 1, add: false }, false);

  assert.deepEqual(labels, bytes(0, 2, 1));
});

test("an object that draws back takes only its own voxels with it", () => {
  assert.deepEqual(labelsWith(bytes(1, 1), bytes(THIS_GESTURE, NOBODY), bytes(0, 0), { label: 1, add: true }, false).labels, bytes(0, 1));
});

test("work from before the page was opened is the reader's wherever it differs from the proposal", () => {
  const [marks, history] = [new Marks([1, 1, 4], ["layer"]), new UndoHistory()];
  marks.load({ layer: "layer", index: 0, runs: Runs.of(bytes(1, 0, 1, 0)), edited: true });
  write(marks, history, 0, 3, 1);

  const authors = authorsIn(marks, { layer: "layer", index: 0, runs: Runs.of(bytes(1, 1, 0, 0)) }, history.done, () => THIS_GESTURE);

  assert.deepEqual(authors, bytes(NOBODY, READER, READER, THIS_GESTURE));
});

test("a step that joins an earlier one is undone with it, and the slice counts as edited until both are undone", () => {
  const [marks, history] = [new Marks([2, 1, 2], ["layer"]), new UndoHistory()];
  const object = write(marks, history, 0, 0, 1);
  write(marks, history, 1, 0, 1);
  write(marks, history, 1, 1, 1);

  assert.ok(history.joinLatest(object));
  history.undo();
  assert.deepEqual([marks.slice("layer", 1), marks.isEdited("layer", 1)], [bytes(0, 1), true]);
  history.undo();
  assert.deepEqual([marks.slice("layer", 1), marks.isEdited("layer", 1)], [bytes(0, 0), false]);
});

test("a step stays by itself if one between changed the same voxel", () => {
  const [marks, history] = [new Marks([2, 1, 2], ["layer"]), new UndoHistory()];
  const object = write(marks, history, 0, 0, 1);
  write(marks, history, 1, 0, 1);
  write(marks, history, 1, 0, 0);

  assert.equal(history.joinLatest(object), false);
  assert.equal(history.done.length, 3);
});

test("an object's frame reaches at least a slice beyond its ends, in any pane", () => {
  const frame = frameOf([[4, 6], [10, 20], [30, 40]], [6, 1, 1]);

  assert.deepEqual(frame, [[3, 7], [6, 24], [26, 44]]);
  assert.ok(holds(frame, { axis: 2, index: 43, points: [[6, 7]] }));
  assert.ok(!holds(frame, { axis: 1, index: 15, points: [[7, 35]] }));
});
