/** What the review page and the viewer's panel both say. */

/** @typedef {{verdict: "approved" | "returned", revision: number, reviewer: string, note: string, created_at: string}} Decision */

/** @param {number | null} value */
export const score = (value) => value?.toFixed(3) ?? "–";

/** @param {Decision} decision */
export const verdictOf = (decision) => `${decision.verdict === "approved" ? "Approved" : "Returned"} by ${decision.reviewer}`;

/** @typedef {{name: string, main: boolean, finished: boolean, is_truth: boolean}} Part One layer of a reading. */

/**
 * Where to review a scan: at the last reading to finish a main layer.
 * @param {{id: number, readings: {id: number, layers: Part[]}[]}} scan
 */
export function reviewUrl({ id, readings }) {
  const last = readings.findLast(({ layers }) => layers.some(({ main, finished }) => main && finished)) ?? readings.at(-1);
  return `/scans/${id}/?reading=${last?.id ?? ""}`;
}
