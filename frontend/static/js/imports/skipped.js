/** Listing the files left out, by reason. */

import { el } from "../lib/dom.js";
import { counted } from "../lib/wording.js";

/** @typedef {{ path: string, reason: string, failed: boolean }} Skipped */

/** @param {Skipped[]} skipped @param {boolean} failed Those that could not be read, or else those of no use. */
export function skippedFiles(skipped, failed) {
  /** @type {Map<string, string[]>} */
  const byReason = new Map();
  for (const file of skipped.filter((each) => each.failed === failed)) {
    if (!byReason.has(file.reason)) byReason.set(file.reason, []);
    byReason.get(file.reason)?.push(file.path);
  }
  return [...byReason].map(([reason, paths]) =>
    el(
      "details",
      { className: `message ${failed ? "error" : ""}`, open: failed && paths.length <= 3 },
      el("summary", {}, el("strong", {}, `${counted(paths.length, "file")} left out. `), reason),
      el("pre", { className: "paths" }, paths.join("\n")),
    ),
  );
}
