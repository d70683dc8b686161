import { LABEL } from "./marks.js";

export const [LEFT, RIGHT, TOP, BOTTOM] = [0, 1, 2, 3];

/**
 * The edges of each label's voxels. An edge is four numbers: its side, its row, and its first and after-last column.
 * @param {Uint8Array} marks @param {number} width
 * @returns {Map<number, number[]>}
 */
export function outlines(marks, width) {
  const byLabel = new Map();
  for (let v = 0, row = 0; row < marks.length; v++, row += width) {
    for (let start = 0, end = 0; start < width; start = end) {
      const label = marks[row + start] & LABEL;
      while (end < width && (marks[row + end] & LABEL) === label) end++;
      if (label === 0) continue;
      if (!byLabel.has(label)) byLabel.set(label, []);
      const edges = byLabel.get(label);
      edges.push(LEFT, v, start, end, RIGHT, v, start, end);
      if (row === 0) edges.push(TOP, v, start, end);
      else addExposed(edges, TOP, v, start, end, marks, row - width, label);
      if (row + width === marks.length) edges.push(BOTTOM, v, start, end);
      else addExposed(edges, BOTTOM, v, start, end, marks, row + width, label);
    }
  }
  return byLabel;
}

/**
 * Add the stretches of a run along which the neighbouring row has another label.
 * @param {number[]} edges @param {number} side @param {number} v @param {number} start @param {number} end
 * @param {Uint8Array} marks @param {number} neighbour Where that row starts. @param {number} label
 */
function addExposed(edges, side, v, start, end, marks, neighbour, label) {
  for (let u = start; u < end; u++) {
    if ((marks[neighbour + u] & LABEL) === label) continue;
    const first = u;
    while (u < end && (marks[neighbour + u] & LABEL) !== label) u++;
    edges.push(side, v, first, u);
  }
}
