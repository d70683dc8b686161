/** Runs the operations in 3D on cases from standard input, for test_operations_in_3d.py to compare with SciPy. */

import { readFileSync } from "node:fs";
import { Runs } from "../../../frontend/static/js/viewer/core/runs.js";
import { OPERATIONS, spaceOf } from "../../../frontend/static/js/viewer/core/shapes/operations.js";
import { prism, regionOfLabel } from "../../../frontend/static/js/viewer/core/shapes/region.js";
import { scanOf, voxelsOf } from "./drawing.js";

const results = [];
for (const { operation, shape, grid, voxels, axis, extent, size, area } of JSON.parse(readFileSync(0, "utf8"))) {
  const { marks, planes } = scanOf(shape, grid);
  voxels.forEach((slice, index) => marks.load({ layer: "lesions", index, runs: Runs.of(Uint8Array.from(slice.flat())) }));
  const space = spaceOf(planes[axis], extent);
  const region = regionOfLabel(marks, "lesions", 1).and(space.within);
  const others = {
    cut: () => region.without(prism(planes[axis], size, Uint8Array.from(area.flat()))),
    turn: () => region.cutAlong(axis),
    "turn back": () => region.cutAlong(axis).restoredFrom(axis),
  };
  results.push(voxelsOf(await (others[operation] ?? OPERATIONS[operation])(region, space, size)));
}
console.log(JSON.stringify(results));
