/** What the review page and the viewer's panel both say. */

/** @typedef {{verdict: "approved" | "returned", revision: number, reviewer: string, note: string, created_at: string}} Decision */

/** @param {number | null} value */
export const score = (value) => value?.toFixed(3) ?? "–";

/** @param {Decision} decision */
export const verdictOf = (decision) => `${decision.verdict === "approved" ? "Approved" : "Returned"} by ${decision.reviewer}`;

/** Where to review a scan: at the reading finished last. @param {{id: number, readings: {id: number}[]}} scan */
export const reviewUrl = (scan) => `/scans/${scan.id}/?reading=${scan.readings.at(-1)?.id ?? ""}`;
