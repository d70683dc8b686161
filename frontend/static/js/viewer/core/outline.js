/** Masks as runs along their rows, from which both fills and outlines are drawn. */

import { LABEL } from "./marks.js";

export const [LEFT, RIGHT, TOP, BOTTOM] = [0, 1, 2, 3];

/**
 * The runs of each label in some rows. A run is three numbers: its row, and its first and after-last column.
 * @param {Uint8Array} marks @param {number} width @param {number[]} rows The first and the after-last.
 * @returns {Map<number, number[]>}
 */
export function runsOf(marks, width, [top, bottom]) {
  const byLabel = new Map();
  for (let v = top; v < bottom; v++) {
    const [rowStart, rowEnd] = [v * width, (v + 1) * width];
    for (let start = rowStart, end = start; start < rowEnd; start = end) {
      const label = marks[start] & LABEL;
      while (end < rowEnd && (marks[end] & LABEL) === label) end++;
      if (label === 0) continue;
      if (!byLabel.has(label)) byLabel.set(label, []);
      byLabel.get(label).push(v, start - rowStart, end - rowStart);
    }
  }
  return byLabel;
}

/**
 * The edges around one label's runs. An edge is four numbers: its side, then the run or part of a run that it bounds.
 * @param {number[]} runs
 */
export function edgesOf(runs) {
  /** @type {number[]} */
  const edges = [];
  for (let at = 0; at < runs.length; at += 3) {
    edges.push(LEFT, runs[at], runs[at + 1], runs[at + 2], RIGHT, runs[at], runs[at + 1], runs[at + 2]);
  }
  addExposed(edges, runs, TOP, -1);
  addExposed(edges, runs, BOTTOM, 1);
  return edges;
}

/**
 * Add the parts of each run that no run of the row above, or below, covers.
 * @param {number[]} edges @param {number[]} runs In reading order. @param {number} side @param {number} rowsAway
 */
function addExposed(edges, runs, side, rowsAway) {
  for (let at = 0, first = 0; at < runs.length; at += 3) {
    const v = runs[at];
    const end = runs[at + 2];
    let start = runs[at + 1];
    while (runs[first] < v + rowsAway || (runs[first] === v + rowsAway && runs[first + 2] <= start)) first += 3;
    for (let other = first; runs[other] === v + rowsAway && runs[other + 1] < end; other += 3) {
      if (runs[other + 1] > start) edges.push(side, v, start, runs[other + 1]);
      start = runs[other + 2];
    }
    if (start < end) edges.push(side, v, start, end);
  }
}
