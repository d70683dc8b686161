import assert from "node:assert/strict";
import test from "node:test";
import { relabelIsland } from "../../../frontend/static/js/viewer/core/island.js";
import { Seen, showsWhole } from "../../../frontend/static/js/viewer/core/seen.js";
import { UndoHistory } from "../../../frontend/static/js/viewer/core/undo.js";
import { randomFrom, scanOf } from "./drawing.js";

test("300 random edits undo and redo to exactly the states that they passed through", () => {
  const { marks, change } = scanOf([3, 4, 4]);
  const random = randomFrom(3);
  const stateOf = (k) => [[...marks.slice("lesions", k)], marks.isEdited("lesions", k), marks.counts("lesions", k)];
  const state = () => [0, 1, 2].map(stateOf);
  const actions = [
    (edit) => [1, 2, 3, 4].forEach(() => edit.label("lesions", random(3), random(16), random(3), random(2) === 0)),
    (edit) => edit.confirm("lesions", random(3), { top: random(2), left: 0, bottom: 4, right: 4 }, random(3) > 0),
    (edit) => relabelIsland(edit, "lesions", [random(3), random(4), random(4)], random(3), random(3)),
    (edit) => edit.restore({ layer: "lesions", index: random(3), labels: new Uint8Array(16).fill(128 * random(2)) }),
  ];
  const history = new UndoHistory();
  const states = Array.from({ length: 300 }, () => {
    const before = state();
    history.add(change(actions[random(4)]));
    return [before, state()];
  });
  for (const [before] of states.toReversed()) assert.deepEqual(history.undo() && state(), before);
  for (const [, after] of states) assert.deepEqual(history.redo() && state(), after);
});

test("a new edit ends what could be redone", () => {
  const scan = scanOf([1, 1, 1]);
  const history = new UndoHistory();
  history.add(scan.confirm(0));
  history.undo();
  history.add(scan.confirm(0));
  assert.equal(history.redo(), undefined);
});

test("volumes count each slice by its own thickness", () => {
  const scan = scanOf([3, 1, 2], { depths: [0, 100, 600] });
  ["11", "..", "12"].forEach((text, slice) => scan.put(slice, text));
  assert.equal(scan.marks.volumeMl("lesions", 1, scan.geometry), 0.7);
});

test("a zoomed view counts as the whole slice only if it leaves out no more than an unmarked rim", () => {
  const { marks, change } = scanOf([1, 16, 16]);
  const zoomed = { top: 2, left: 2, bottom: 14, right: 14 };
  assert.equal(showsWhole(zoomed, marks, "lungs", 0), true);
  assert.equal(showsWhole({ ...zoomed, top: 3 }, marks, "lungs", 0), false);
  change((edit) => edit.label("lungs", 0, 5 * 16 + 14, 1, true));
  assert.equal(showsWhole(zoomed, marks, "lungs", 0), false);
});

test("a run of viewed slices ends at one that must be seen again", () => {
  const seen = new Seen({ seen: [1, 2, 3, 4, 5], to_revisit: [2] }, ["lungs", "lesions"]);
  seen.add(6, ["lesions"]);
  assert.deepEqual(seen.runAround(4, ["lungs", "lesions"]), [3, 5]);
  assert.deepEqual(seen.runAround(4, ["lesions"]), [3, 6]);
  assert.deepEqual(seen.toJSON().to_revisit, [2, 6]);
});
