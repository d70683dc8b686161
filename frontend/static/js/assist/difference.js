/** What taking a proposal would change. */

import { LABEL } from "../viewer/core/marks.js";

/** @typedef {import("../viewer/core/runs.js").Runs} Runs */
/** @typedef {{added: number, removed: number, relabelled: number}} Difference */

/**
 * The voxels of one slice that would change, leaving out what would change or add to a locked label.
 * @param {Runs} shown @param {Runs} proposed @param {Set<number>} locked @returns {Difference}
 */
export function differenceOf(shown, proposed, locked) {
  const found = { added: 0, removed: 0, relabelled: 0 };
  for (let at = 0, mine = 0, theirs = 0; mine < shown.ends.length; ) {
    const end = Math.min(shown.ends[mine], proposed.ends[theirs]);
    const [old, value] = [shown.marks[mine] & LABEL, proposed.marks[theirs]];
    if (old !== value && !locked.has(old) && !locked.has(value)) found[old ? (value ? "relabelled" : "removed") : "added"] += end - at;
    at = end;
    if (shown.ends[mine] === end) mine++;
    if (proposed.ends[theirs] === end) theirs++;
  }
  return found;
}

/** "12 ml added, 0.4 ml removed". @param {Difference} amounts @param {"ml" | "pixels"} unit */
export function describe({ added, removed, relabelled }, unit) {
  const written = (/** @type {number} */ amount) =>
    `${amount > 0 && amount < 0.01 ? "under 0.01" : amount.toLocaleString("en", { maximumFractionDigits: amount < 1 ? 2 : amount < 10 ? 1 : 0 })} ${unit}`;
  const parts = [`${written(added)} added`, `${written(removed)} removed`];
  return [...parts, ...(relabelled ? [`${written(relabelled)} relabelled`] : [])].join(", ");
}
