import { LABEL } from "./marks.js";

/**
 * Give a new label, or 0, to all the voxels that have the seed's label and are joined to it by their faces, in 3D.
 *
 * A lung has millions of voxels in hundreds of slices, so it takes whole runs along a row, and a slice at a time.
 * @param {import("./edit.js").Edit} edit @param {string} layer
 * @param {import("./geometry.js").Point} seed @param {number} value
 * @param {number} axis The axis of the cut on screen, which passes through the seed.
 */
export function relabelIsland(edit, layer, seed, value, axis) {
  const { marks } = edit;
  const [slices, rows, columns] = marks.shape;
  const label = marks.slice(layer, seed[0])[seed[1] * columns + seed[2]] & LABEL;
  if (label === 0 || label === value) return;
  /** By slice: the row and column of one voxel in each run that is still to do. */
  const waiting = new Map([[seed[0], [[seed[1], seed[2]]]]]);

  /** @param {number} slice @param {number} row @param {number} first @param {number} last */
  const queueRuns = (slice, row, first, last) => {
    if (slice < 0 || slice >= slices || row < 0 || row >= rows) return;
    const voxels = marks.slice(layer, slice);
    for (let column = first, inRun = false; column <= last; column++) {
      const joined = (voxels[row * columns + column] & LABEL) === label;
      if (joined && !waiting.has(slice)) waiting.set(slice, []);
      if (joined && !inRun) waiting.get(slice)?.push([row, column]);
      inRun = joined;
    }
  };

  /** @param {number} slice @param {number} row @param {number} start */
  const takeRun = (slice, row, start) => {
    const line = marks.slice(layer, slice).subarray(row * columns, (row + 1) * columns);
    if ((line[start] & LABEL) !== label) return;
    let [first, last] = [start, start];
    while (first > 0 && (line[first - 1] & LABEL) === label) first--;
    while (last < columns - 1 && (line[last + 1] & LABEL) === label) last++;
    for (let column = first; column <= last; column++) {
      const onScreen = (axis === 0 ? slice : axis === 1 ? row : column) === seed[axis];
      edit.label(layer, slice, row * columns + column, value, onScreen);
    }
    for (const away of [-1, 1]) {
      queueRuns(slice + away, row, first, last);
      queueRuns(slice, row + away, first, last);
    }
  };

  // Both loops take in what is added while they run.
  for (const [slice, starts] of waiting) {
    for (const [row, column] of starts) takeRun(slice, row, column);
    waiting.delete(slice);
    edit.leave(layer, slice);
  }
}
