import assert from "node:assert/strict";
import test from "node:test";
import { CONFIRMED, UNSURE } from "../../../frontend/static/js/viewer/core/marks.js";
import { relabelSlice } from "../../../frontend/static/js/viewer/core/pen.js";
import { Runs } from "../../../frontend/static/js/viewer/core/runs.js";
import { grow } from "../../../frontend/static/js/viewer/core/shapes/balls.js";
import { betweenCuts, betweenOutlines, drawnAxis, gapsAt } from "../../../frontend/static/js/viewer/core/shapes/interpolation.js";
import { Islands } from "../../../frontend/static/js/viewer/core/shapes/islands.js";
import { slicesFor } from "../../../frontend/static/js/viewer/core/shapes/operations.js";
import { RegionBuilder, regionOfLabel } from "../../../frontend/static/js/viewer/core/shapes/region.js";
import { bytesOf, pictureOf, scanOf, voxelsOf } from "./drawing.js";

/** A region, from a test of each voxel. */
function regionOf(shape, holds) {
  const built = new RegionBuilder(shape);
  for (let line = 0; line < shape[0] * shape[1]; line++) {
    for (let column = 0; column < shape[2]; column++) {
      if (holds(Math.floor(line / shape[1]), line % shape[1], column)) built.add(line, column, column + 1);
    }
  }
  return built.finish();
}

const SHAPE = [11, 48, 48];
const DRAWN = { mostMm: 50, isWorkedOn: () => true, isConfirmed: () => false };
const sizeOf = (region) => voxelsOf(region).filter(Boolean).length;
const dice = (a, b) => (2 * sizeOf(a.and(b))) / (sizeOf(a) + sizeOf(b));
const sliceOf = (region, slice) => region.runsWhere((_, line) => Math.floor(line / region.shape[1]) === slice);
/** Discs by slice, each as row, column and radius. */
const discs = (bySlice) => regionOf(SHAPE, (slice, row, column) => bySlice[slice]?.some(([v, u, radius]) => Math.hypot(row - v, column - u) <= radius));
const filled = async (region, options) => (await betweenOutlines(region, scanOf(SHAPE).planes[0], { ...DRAWN, ...options })).region;

async function grownRow(rules) {
  const scan = scanOf([1, 1, 7]);
  scan.marks.load({ layer: "lesions", index: 0, runs: Runs.of(Uint8Array.of(1, 0, 2, 3, UNSURE, 0, 0)) });
  scan.put(0, "11111..", "lungs");
  const region = regionOfLabel(scan.marks, "lesions", 1);
  const change = { gained: await grow(region, scan, 5), lost: region.without(region) };
  const [{ runs }] = await slicesFor(scan.marks, change, { layer: "lesions", value: 1, ...rules });
  return [...runs.toVoxels()];
}

test("growing takes other labels only if asked, and then none that is locked or unsure", async () => {
  assert.deepEqual(await grownRow({}), [1, 1, 2, 3, UNSURE, 1, 0]);
  assert.deepEqual(await grownRow({ takesOver: true, locked: new Set([3]) }), [1, 1, 1, 3, UNSURE, 1, 0]);
});

test("growing keeps to the containing layer and to the limits", async () => {
  assert.deepEqual(await grownRow({ inside: "lungs" }), [1, 1, 2, 3, UNSURE, 0, 0]);
  assert.deepEqual(await grownRow({ allows: (_, offset) => offset > 1 }), [1, 0, 2, 3, UNSURE, 1, 0]);
});

test("a changed voxel stays confirmed only in the part of the slice that is on screen", () => {
  const scan = scanOf([2, 1, 4]);
  [0, 1].forEach(scan.confirm);
  const shown = [{ top: 0, left: 0, bottom: 1, right: 2 }, null];
  const edit = scan.change((edit) =>
    shown.forEach((box, index) => relabelSlice(edit, { layer: "lesions", index, labels: bytesOf(".11.") }, new Set(), box)),
  );
  assert.deepEqual([...scan.marks.slice("lesions", 0)], [CONFIRMED, CONFIRMED | 1, 1, CONFIRMED]);
  assert.deepEqual([...scan.marks.slice("lesions", 1)], [CONFIRMED, 1, 1, CONFIRMED]);
  assert.deepEqual(edit.slices.map(({ offScreen }) => offScreen), [true, true]);
  edit.flip();
  assert.ok(scan.marks.isConfirmed(1, ["lesions"]));
});

for (const axis of [0, 1, 2]) {
  test(`outlines of a slanting cone in plane ${axis} are found, and give the cone`, async () => {
    const shape = [25, 25, 25];
    const inCone = (voxel) => {
      const [v, u] = voxel.toSpliced(axis, 1);
      return Math.hypot(v - 8 - voxel[axis] / 3, u - 12) <= 3 + voxel[axis] / 5;
    };
    const outlines = regionOf(shape, (...voxel) => voxel[axis] % 8 === 0 && inCone(voxel));
    assert.equal(drawnAxis(outlines, () => true), axis);
    const { region, gaps } = await betweenOutlines(outlines, scanOf(shape).planes[axis], DRAWN);
    assert.equal(gaps, 3);
    assert.ok(dice(region.or(outlines), regionOf(shape, (...voxel) => inCone(voxel))) > 0.96);
  });
}

test("a shape that moves clear of its old place keeps its size on the way", async () => {
  const between = await filled(discs({ 0: [[20, 10, 5]], 10: [[20, 30, 5]] }));
  assert.ok(dice(sliceOf(between, 5), discs({ 5: [[20, 20, 5]] })) > 0.98);
});

test("a trunk and its two branches become one island, whichever comes first", async () => {
  const [trunk, branches] = [[[24, 24, 9]], [[24, 13, 5], [24, 35, 5]]];
  for (const [bySlice, [nearTrunk, nearBranches]] of [[{ 0: trunk, 10: branches }, [1, 9]], [{ 0: branches, 10: trunk }, [9, 1]]]) {
    const outlines = discs(bySlice);
    const whole = outlines.or(await filled(outlines));
    assert.deepEqual([whole, sliceOf(whole, nearTrunk), sliceOf(whole, nearBranches)].map((part) => new Islands(part).count), [1, 1, 2]);
  }
});

test("a shape with no counterpart dwindles, and is not joined to a distant one", async () => {
  const between = await filled(discs({ 0: [[10, 10, 5], [36, 36, 6]], 10: [[10, 10, 5]] }));
  const corner = between.and(regionOf(SHAPE, (_, row) => row > 20));
  const sizes = [1, 2, 3, 4, 5].map((slice) => sizeOf(sliceOf(corner, slice)));
  assert.ok(sizes.every((size, at) => at === 0 || size < sizes[at - 1]) && sizes[4] === 0, String(sizes));
});

test("finished lesions are not joined, and are not in the way of outlines beside them", async () => {
  const finished = regionOf(SHAPE, (slice, row, column) => row > 35 && column > 35 && ![4, 5].includes(slice));
  const tube = (slices) => discs(Object.fromEntries(slices.map((slice) => [slice, [[10, 10, 5]]])));
  assert.deepEqual(voxelsOf(await filled(finished.or(tube([1, 4, 7])))), voxelsOf(tube([2, 3, 5, 6])));
});

test("nothing is drawn across a confirmed slice, over a long gap, or between specks of a proposal", async () => {
  const outlines = discs({ 0: [[10, 10, 5]], 6: [[10, 10, 5]] });
  for (const options of [{ isConfirmed: (slice) => slice === 3 }, { mostMm: 5 }, { isWorkedOn: () => false }])
    assert.ok((await filled(outlines, options)).isEmpty);
});

test("interpolation follows true depth", async () => {
  const scan = scanOf([3, 1, 13], { depths: [0, 3, 4] });
  const ends = regionOf([3, 1, 13], (slice, _, column) => Math.abs(column - 6) <= [1, -1, 5][slice]);
  const [near, even] = await Promise.all([scan, scanOf([3, 1, 13])].map(({ planes }) => betweenCuts(ends, planes[0], [0, 2])));
  assert.deepEqual([near, even].map((region) => pictureOf(voxelsOf(region), 13).split(" ")[1]), ["..111111111..", "...1111111..."]);
});

test("a gap has a key slice on each side, near enough", () => {
  const [plane] = scanOf([14, 1, 1]).planes;
  const found = [0, 2, 4, 6, 9, 13].map((slice) => gapsAt(plane, (cut) => [0, 1, 4, 6, 12].includes(cut), slice, 5).join(" "));
  assert.deepEqual(found, ["", "1,4", "1,4 4,6", "4,6", "", ""]);
});
