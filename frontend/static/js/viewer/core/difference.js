/** What giving a slice other labels would change. */

import { LABEL } from "./marks.js";
import { Runs } from "./runs.js";

/** @typedef {import("./marks.js").MaskSlice | import("./marks.js").RunSlice} AnySlice */
/** @typedef {{added: number, removed: number, relabelled: number}} Difference */

/** @param {AnySlice} slice */
export const asRuns = (slice) => ("labels" in slice ? Runs.of(slice.labels) : slice.runs);

/**
 * Visit each stretch whose label would change, leaving out what would change or add to a locked label.
 * @param {Runs} shown @param {Runs} proposed @param {Set<number>} locked
 * @param {(start: number, end: number, old: number, value: number) => void} visit
 */
export function eachDifference(shown, proposed, locked, visit) {
  for (let at = 0, mine = 0, theirs = 0; mine < shown.ends.length; ) {
    const end = Math.min(shown.ends[mine], proposed.ends[theirs]);
    const [old, value] = [shown.marks[mine] & LABEL, proposed.marks[theirs] & LABEL];
    if (old !== value && !locked.has(old) && !locked.has(value)) visit(at, end, old, value);
    at = end;
    if (shown.ends[mine] === end) mine++;
    if (proposed.ends[theirs] === end) theirs++;
  }
}

/** In voxels. @param {Runs} shown @param {Runs} proposed @param {Set<number>} [locked] @returns {Difference} */
export function differenceOf(shown, proposed, locked = new Set()) {
  const found = { added: 0, removed: 0, relabelled: 0 };
  eachDifference(shown, proposed, locked, (start, end, old, value) => {
    found[old ? (value ? "relabelled" : "removed") : "added"] += end - start;
  });
  return found;
}

/** @param {Difference} difference */
export const changesAny = ({ added, removed, relabelled }) => added + removed + relabelled > 0;

/** "12 ml added, 0.4 ml removed". @param {Difference} amounts @param {"ml" | "pixels"} unit */
export function describe({ added, removed, relabelled }, unit) {
  const written = (/** @type {number} */ amount) =>
    `${amount > 0 && amount < 0.01 ? "under 0.01" : amount.toLocaleString("en", { maximumFractionDigits: amount < 1 ? 2 : amount < 10 ? 1 : 0 })} ${unit}`;
  const parts = [`${written(added)} added`, `${written(removed)} removed`];
  return [...parts, ...(relabelled ? [`${written(relabelled)} relabelled`] : [])].join(", ");
}
