import assert from "node:assert/strict";
import test from "node:test";
import { distanceTo } from "../../../frontend/static/js/viewer/core/distance.js";
import { BOTTOM, LEFT, RIGHT, TOP, edgesOf, runsOf } from "../../../frontend/static/js/viewer/core/outline.js";
import { areaAround, polygon } from "../../../frontend/static/js/viewer/core/regions.js";
import { bytesOf, pictureOf, randomFrom } from "./drawing.js";

function shaped(operation, text) {
  const rows = text.split(" ");
  const picture = { width: rows[0].length, height: rows.length };
  return pictureOf(operation(bytesOf(text), picture), picture.width);
}

test("a polygon holds the voxels whose centres are inside it, even where it leaves the picture", () => {
  const corners = [
    [-3, -0.5],
    [3.8, -0.5],
    [-3, 6.3],
  ];
  assert.equal(pictureOf(polygon(corners, { width: 5, height: 4 }), 5), "1111. 111.. 11... 1....");
});

test("a flood stops at other labels and at other densities", () => {
  const similar = { values: Int16Array.from([0, 0, 40, 50, 51, 0]), tolerance: 50 };
  assert.equal(
    shaped((marks, picture) => areaAround(1, marks, picture, similar), "2....."),
    ".111..",
  );
  assert.equal(
    shaped((marks, picture) => areaAround(1, marks, picture, null), "2....."),
    ".11111",
  );
});

test("distances equal those found by trying every voxel", () => {
  const random = randomFrom(1);
  for (let round = 0; round < 30; round++) {
    const [width, height] = [1 + random(12), 1 + random(12)];
    const region = Uint8Array.from({ length: width * height }, () => random(9) === 0).fill(1, 0, 1);
    const apart = (a, b) =>
      Math.hypot(((a % width) - (b % width)) * 0.7, (Math.floor(a / width) - Math.floor(b / width)) * 2.5);
    distanceTo(region, { width, height, uMm: 0.7, vMm: 2.5 }, 1).forEach((mm, at) => {
      const nearest = Math.min(...[...region.keys()].filter((other) => region[other]).map((other) => apart(at, other)));
      assert.ok(Math.abs(mm - nearest) < 1e-9);
    });
  }
});

test("an outline is exactly the sides of voxels that face another label", () => {
  const random = randomFrom(2);
  const marks = Uint8Array.from({ length: 144 }, () => [1, 129, 0, 2][random(4)]);
  const isOne = (u, v) => u >= 0 && u < 12 && marks[v * 12 + u] % 128 === 1;
  const facing = { [LEFT]: [-1, 0], [RIGHT]: [1, 0], [TOP]: [0, -1], [BOTTOM]: [0, 1] };
  const expected = [...marks.keys()]
    .map((at) => [at % 12, Math.floor(at / 12)])
    .flatMap(([u, v]) =>
      Object.keys(facing)
        .filter((side) => isOne(u, v) && !isOne(u + facing[side][0], v + facing[side][1]))
        .map((side) => [side, u, v].join()),
    );
  const edges = edgesOf(runsOf(marks, 12, [0, 12]).get(1));
  const found = [];
  for (let at = 0; at < edges.length; at += 4) {
    const [side, v, start, end] = edges.slice(at, at + 4);
    for (let u = side === RIGHT ? end - 1 : start; u < (side === LEFT ? start + 1 : end); u++)
      found.push([side, u, v].join());
  }
  assert.deepEqual(found.sort(), expected.sort());
});
