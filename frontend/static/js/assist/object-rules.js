/** What an object may change in the marks, and where a gesture refines it. */

import { clamp } from "../viewer/core/geometry.js";
import { CONFIRMED, LABEL } from "../viewer/core/marks.js";

/** @typedef {import("../viewer/core/edit.js").Edit} Edit */
/** @typedef {import("../viewer/core/runs.js").Runs} Runs */
/** @typedef {number[][]} Box The first and after-last slice, row and column. */

export const [NOBODY, READER, THIS_GESTURE, READER_SINCE] = [0, 1, 2, 3];
const MARGIN = { share: 0.15, leastMm: 4, mostMm: 15 };

/**
 * Whose work each voxel of a slice is. The undo steps say who last relabelled it. Of older work only its difference from
 * the proposal is known, and all of that counts as the reader's.
 * @param {import("../viewer/core/marks.js").Marks} marks @param {import("../viewer/core/marks.js").RunSlice} proposed
 * @param {Edit[]} steps Oldest first. @param {(step: Edit) => number} authorOf
 */
export function authorsIn(marks, { layer, index, runs: proposal }, steps, authorOf) {
  const authors = new Uint8Array(marks.size);
  if (marks.isEdited(layer, index)) {
    const [now, before] = [marks.slice(layer, index), proposal.toVoxels()];
    for (let at = 0; at < authors.length; at++) if ((now[at] ^ before[at]) & LABEL) authors[at] = READER;
  }
  for (const step of steps) {
    const runs = step.changeOf(layer, index)?.runs ?? [];
    const author = authorOf(step);
    for (let run = 0; run < runs.length; run += 3) if (runs[run + 2] & LABEL) authors.fill(author, runs[run], runs[run + 1]);
  }
  return authors;
}

/**
 * A slice's labels once a gesture has changed `region`, or null if they stay. It adds to background only, removes its
 * own label only, and takes back what it had changed outside the region. `spared` says that it left something alone
 * for being confirmed or the reader's.
 * @param {Uint8Array} marks @param {Uint8Array} authors @param {Uint8Array} region
 * @param {{label: number, add: boolean}} gesture
 * @param {boolean} pointedAt The gesture was made on this slice, so the reader wants even their own earlier work changed.
 */
export function labelsWith(marks, authors, region, { label, add }, pointedAt) {
  const [from, to] = add ? [0, label] : [label, 0];
  /** @type {Uint8Array | null} */
  let labels = null;
  let spared = false;
  for (let at = 0; at < marks.length; at++) {
    if (!region[at] && authors[at] !== THIS_GESTURE) continue;
    if ((marks[at] & LABEL) !== (region[at] ? from : to)) continue;
    if (authors[at] === READER_SINCE || (!pointedAt && (marks[at] >= CONFIRMED || authors[at] === READER))) spared = true;
    else (labels ??= marks.slice())[at] = region[at] ? to : from;
  }
  return { labels, spared };
}

/** An object's box, with a margin of at least a voxel. @param {Box} box @param {number[]} spacingMm @returns {Box} */
export function frameOf(box, spacingMm) {
  return box.map(([first, end], axis) => {
    const margin = Math.ceil(clamp((end - first) * spacingMm[axis] * MARGIN.share, MARGIN.leastMm, MARGIN.mostMm) / spacingMm[axis]);
    return [first - margin, end + margin];
  });
}

/** Whether the middle of a gesture lies in a box. @param {Box} box @param {{axis: number, index: number, points: number[][]}} gesture */
export function holds(box, { axis, index, points }) {
  const middle = [0, 1].map((along) => points.map((point) => point[along])).map((ats) => (Math.min(...ats) + Math.max(...ats)) / 2);
  return middle.toSpliced(axis, 0, index).every((at, along) => box[along][0] <= at && at < box[along][1]);
}
