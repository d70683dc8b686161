import { LABEL } from "./marks.js";

/**
 * Give a new label, or 0, to all the voxels that have the seed's label and are joined to it by their faces, in 3D.
 * @param {import("./edit.js").Edit} edit @param {string} layer
 * @param {import("./geometry.js").Point} seed @param {number} value
 * @param {number} axis The axis of the cut on screen, which passes through the seed.
 */
export function relabelIsland(edit, layer, seed, value, axis) {
  const { marks } = edit;
  const [slices, rows, columns] = marks.shape;
  const label = marks.slice(layer, seed[0])[seed[1] * columns + seed[2]] & LABEL;
  if (label === 0 || label === value) return;
  // Whole runs along a row are taken at once, and one voxel waits for each neighbouring run: a lung has millions.
  const waiting = [seed];
  /** @param {number} slice @param {number} row @param {number} first @param {number} last */
  const queueRuns = (slice, row, first, last) => {
    if (slice < 0 || slice >= slices || row < 0 || row >= rows) return;
    const voxels = marks.slice(layer, slice);
    for (let column = first, inRun = false; column <= last; column++) {
      const joined = (voxels[row * columns + column] & LABEL) === label;
      if (joined && !inRun) waiting.push([slice, row, column]);
      inRun = joined;
    }
  };
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const [slice, row, start] = next;
    const line = marks.slice(layer, slice).subarray(row * columns, (row + 1) * columns);
    if ((line[start] & LABEL) !== label) continue;
    let [first, last] = [start, start];
    while (first > 0 && (line[first - 1] & LABEL) === label) first--;
    while (last < columns - 1 && (line[last + 1] & LABEL) === label) last++;
    for (let column = first; column <= last; column++) {
      const onScreen = (axis === 2 ? column : next[axis]) === seed[axis];
      edit.label(layer, slice, row * columns + column, value, onScreen);
    }
    queueRuns(slice - 1, row, first, last);
    queueRuns(slice + 1, row, first, last);
    queueRuns(slice, row - 1, first, last);
    queueRuns(slice, row + 1, first, last);
  }
}
