/** What the review page and the viewer's panel both say. */

/** @typedef {{verdict: "approved" | "returned", revision: number, reviewer: string, note: string, created_at: string}} Decision */

/** @param {number | null} value */
export const score = (value) => value?.toFixed(3) ?? "–";

/** @param {Decision} decision */
export const verdictOf = (decision) => `${decision.verdict === "approved" ? "Approved" : "Returned"} by ${decision.reviewer}`;

/** @typedef {{name: string, main: boolean, finished: boolean, is_truth: boolean}} Part One layer of a reading. */

/**
 * Where to review a scan: at layers that were finished alone and wait, or else at the last reading to finish a main layer.
 * @param {{id: number, readings: {id: number, finished_at: string | null, layers: Part[]}[]}} scan
 */
export function reviewUrl({ id, readings }) {
  const waiting = readings.findLast((reading) => !reading.finished_at && reading.layers.some((part) => part.finished && !part.is_truth));
  const last = waiting ?? readings.findLast(({ layers }) => layers.some(({ main, finished }) => main && finished)) ?? readings.at(-1);
  return `/scans/${id}/?reading=${last?.id ?? ""}`;
}

/**
 * Whether a decision that finishes the scan may go on, which is asked if others hold it.
 * @param {string[]} names @returns {boolean}
 */
export function mayEndReadings(names) {
  return names.length === 0 || confirm(`This scan is still with ${names.join(" and ")}. If your decision finishes it, it leaves their worklist; what they drew is kept. Decide without them?`);
}
