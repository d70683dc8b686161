import assert from "node:assert/strict";
import test from "node:test";
import { maximumIntensity } from "../../../frontend/static/js/viewer/core/shading.js";
import { pictureOf, scanOf } from "./drawing.js";

const sides = ({ name, letters: { left, right, top, bottom } }) => [name, left, right, top, bottom].join(" ");

test("an axial scan has the patient's left on the right, and the head up in both reformats", () => {
  assert.deepEqual(scanOf([3, 4, 5]).planes.map(sides), ["Axial R L A P", "Coronal R L S I", "Sagittal A P S I"]);
});

test("the reformats of coronal slices are turned head up too", () => {
  const grid = {
    origins: [
      [0, 0, 0],
      [0, 2, 0],
    ],
    slice_step: [0, 2, 0],
    row_step: [0, 0, -1],
  };
  assert.deepEqual(scanOf([2, 4, 5], grid).planes.map(sides), ["Coronal R L S I", "Axial R L A P", "Sagittal A P S I"]);
});

test("sagittal slices have the front on the left, and their reformats the patient's left on the right", () => {
  const grid = { origins: [[0, 0, 0], [2, 0, 0]], slice_step: [2, 0, 0], row_step: [0, 0, -1], column_step: [0, 1, 0] };
  assert.deepEqual(scanOf([2, 4, 5], grid).planes.map(sides), ["Sagittal A P S I", "Axial R L A P", "Coronal R L S I"]);
});

test("slices far from every anatomical plane are called oblique", () => {
  const normal = [0, 0.66, -0.75];
  const { planes } = scanOf([2, 4, 5], { origins: [[0, 0, 0], normal], slice_step: normal, row_step: [0, 0.75, 0.66] });
  assert.deepEqual(planes.map(sides), ["Oblique axial R L AI PS", "Oblique coronal R L SA IP", "Sagittal AI PS SA IP"]);
});

test("an oblique direction gets both its letters", () => {
  const { planes } = scanOf([2, 4, 5], { column_step: [0.8, 0.6, 0], row_step: [-0.6, 0.8, 0] });
  assert.equal(sides(planes[0]), "Axial RA LP AL PR");
});

test("uneven slices keep their true depths and volumes", () => {
  const { geometry, planes } = scanOf([4, 2, 2], { depths: [0, 1, 2, 12] });
  assert.deepEqual(
    [0, 2, 2.5, 3].map((slice) => planes[1].place([slice, 0, 0])[1]),
    [0, 2, 7, 12],
  );
  assert.deepEqual(
    [0, 1, 2, 3].map((slice) => geometry.voxelMl(slice)),
    [0.001, 0.001, 0.0055, 0.01],
  );
  assert.deepEqual(planes[0].within(2, 5), [0, 2]);
});

test("a tilted series is sheared in the sagittal view, and measured as it lies in the patient", () => {
  const { geometry, planes } = scanOf([2, 9, 9], {
    origins: [
      [0, 0, 0],
      [0, 3, -4],
    ],
    slice_step: [0, 3, -4],
  });
  assert.equal(geometry.distanceMm([0, 2, 2], [1, 2, 2]), 5);
  assert.deepEqual(planes[2].place([1, 2, 7]), [5, 4]);
  assert.deepEqual(planes[2].pointAt([5, 4], 7), [1, 2, 7]);
});

test("a single slice has its own thickness", () => {
  const { geometry, planes } = scanOf([1, 2, 2], { slice_step: [0, 0, -5] });
  assert.equal(geometry.voxelMl(0), 0.005);
  assert.deepEqual(planes[1].boundsMm(), [
    [-0.5, -2.5],
    [1.5, 2.5],
  ]);
});

test("each plane cuts the voxels that it would write to, and a slab keeps the brightest", () => {
  const { planes } = scanOf([2, 2, 3]);
  const volume = (slice) => Int16Array.from([0, 1, 2, 3, 4, 5], (at) => 10 * slice + at);
  assert.deepEqual([...planes[1].cut(volume, 1, new Int16Array(6))], [3, 4, 5, 13, 14, 15]);
  assert.deepEqual([...planes[2].cut(volume, 1, new Int16Array(4))], [1, 4, 11, 14]);
  assert.equal(volume(planes[2].sliceOf(1, 2))[planes[2].offsetOf(1, 1, 2)], 15);
  assert.deepEqual([...maximumIntensity(planes[2], volume, [0, 1])], [1, 4, 11, 14]);
});

test("a reformat of marks is the same whether their slices are expanded or held as runs", () => {
  const scan = scanOf([4, 2, 3]);
  ["112 .33", "... ...", "2.. ..1", "333 333"].forEach((text, slice) => scan.put(slice, text));
  const cuts = () => [1, 2].map((axis) => pictureOf(scan.marks.cut("lesions", scan.planes[axis], axis), 4 - axis));
  const expected = [".33 ... ..1 333", "23 .. .1 33"];
  assert.deepEqual(cuts(), expected);
  [0, 2].forEach(scan.picture);
  assert.deepEqual(cuts(), expected);
});
