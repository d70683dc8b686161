import assert from "node:assert/strict";
import test from "node:test";
import { rowsSwept, sweep } from "../../../frontend/static/js/viewer/core/brush.js";
import { relabelIsland } from "../../../frontend/static/js/viewer/core/island.js";
import { containerOf, inkFor, relabelSlice } from "../../../frontend/static/js/viewer/core/pen.js";
import { bytesOf, scanOf } from "./drawing.js";

function paint(scan, axis, from, to, diameterMm, { sphere = false, ...rules } = {}) {
  const ink = (edit) => inkFor(edit, { layer: "lesions", value: 1, ...rules });
  scan.change((edit) => sweep(ink(edit), scan.planes[axis], from, to, { diameterMm, sphere }));
}

test("a dab is round in millimetres on oblong voxels", () => {
  const scan = scanOf([1, 5, 7], { row_step: [0, 2, 0] });
  paint(scan, 0, [0, 2, 3], [0, 2, 3], 5);
  assert.equal(scan.picture(0), "....... ..111.. .11111. ..111.. .......");
  assert.deepEqual(rowsSwept(scan.planes[0], [0, 2, 3], [0, 2, 3], 3), [1, 4]);
});

test("a fast stroke of a brush smaller than a voxel has no gaps", () => {
  const scan = scanOf([1, 3, 7]);
  paint(scan, 0, [0, 0.2, -3], [0, 2.2, 9], 0.1);
  assert.equal(scan.picture(0), "....... 11111.. .....11");
});

test("a disc in the coronal view stays in its row", () => {
  const scan = scanOf([3, 3, 3]);
  paint(scan, 1, [1, 2, 1], [1, 2, 1], 2);
  assert.deepEqual([0, 1, 2].map(scan.picture), ["... ... .1.", "... ... 111", "... ... .1."]);
});

test("a sphere reaches slices by their true depth, and unconfirms only what it changes out of sight", () => {
  const scan = scanOf([3, 3, 3], { depths: [0, 1, 6] });
  [0, 1, 2].forEach(scan.confirm);
  paint(scan, 0, [1, 1, 1], [1, 1, 1], 2, { sphere: true });
  assert.deepEqual([0, 1, 2].map(scan.picture), ["... .1. ...", ".1. 111 .1.", "... ... ..."]);
  assert.deepEqual([...scan.marks.slice("lesions", 0)], [128, 128, 128, 128, 1, 128, 128, 128, 128]);
  assert.deepEqual(
    [0, 1, 2].map((slice) => scan.marks.isConfirmed(slice, scan.marks.layers)),
    [false, true, true],
  );
});

const RULES = {
  "a locked label is not painted over": [{ locked: new Set([2]) }, "12111"],
  "a locked label is not added to": [{ locked: new Set([1]) }, ".23.."],
  "a locked label is not erased": [{ value: 0, locked: new Set([3]) }, "..3.."],
  "only the voxels that the limits allow are painted": [{ allows: (_, at) => at % 3 > 0 }, ".11.1"],
  "painting inside the lungs stops at their edge": [{ inside: "lungs" }, ".2111"],
};
for (const [name, [rules, expected]] of Object.entries(RULES)) {
  test(name, () => {
    const scan = scanOf([1, 1, 5]);
    scan.put(0, ".23..");
    scan.put(0, "..112", "lungs");
    paint(scan, 0, [0, 0, 0], [0, 0, 4], 1, rules);
    assert.equal(scan.picture(0), expected);
  });
}

test("an effusion, and the lungs themselves, may be painted outside the lungs", () => {
  assert.equal(containerOf({ within: "lungs" }, { role: "ground_glass" }), "lungs");
  assert.equal(containerOf({ within: "lungs" }, { role: "effusion" }), "");
  assert.equal(containerOf({ within: "" }, {}), "");
});

test("an island is all that touches by faces and has the same label, across slices", () => {
  const scan = scanOf([3, 3, 4]);
  ["11.1 .2.1 1..1", ".111 .... ....", "1... .... ...1"].forEach((text, slice) => scan.put(slice, text));
  scan.change((edit) => relabelIsland(edit, "lesions", [0, 0, 0], 3, 0));
  assert.deepEqual([0, 1, 2].map(scan.picture), ["33.3 .2.3 1..3", ".333 .... ....", "1... .... ...1"]);
});

test("a proposal spares locked labels and leaves the slice untouched", () => {
  const scan = scanOf([1, 1, 4]);
  scan.put(0, "12..");
  scan.change(
    (edit) => relabelSlice(edit, { layer: "lesions", index: 0, labels: bytesOf("..21") }, new Set([2]), null),
    false,
  );
  assert.equal(scan.picture(0), ".2.1");
  assert.equal(scan.marks.isUntouched("lesions", 0), true);
});
