import { LABEL } from "./marks.js";
import { Islands } from "./shapes/islands.js";
import { regionOfLabel } from "./shapes/region.js";

/**
 * Give a new label, or 0, to all the voxels that have the seed's label and are joined to it by their faces, in 3D.
 * @param {import("./edit.js").Edit} edit @param {string} layer
 * @param {import("./geometry.js").Point} seed @param {number} value
 * @param {number} axis The axis of the cut on screen, which passes through the seed.
 */
export function relabelIsland(edit, layer, seed, value, axis) {
  const { marks } = edit;
  const [, rows, columns] = marks.shape;
  const label = marks.slice(layer, seed[0])[seed[1] * columns + seed[2]] & LABEL;
  if (label === 0 || label === value) return;
  let latest = seed[0];
  new Islands(regionOfLabel(marks, layer, label)).at(seed).eachRun((line, start, end) => {
    const [slice, row] = [Math.floor(line / rows), line % rows];
    if (slice !== latest) edit.leave(layer, latest); // A lung's slices must not all stay in memory voxel by voxel.
    latest = slice;
    for (let column = start; column < end; column++) {
      edit.label(layer, slice, row * columns + column, value, (axis === 0 ? slice : axis === 1 ? row : column) === seed[axis]);
    }
  });
}
