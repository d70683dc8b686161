/** What an import did. */

import { badge, byId, el, fill } from "../lib/dom.js";
import { skippedFiles } from "./skipped.js";

/**
 * @typedef {object} Outcome
 * @property {number} id
 * @property {string} name
 * @property {string} source
 * @property {boolean} is_new
 * @property {string[]} masks
 * @property {boolean} details_changed
 * @property {string[]} notes
 * @property {MaskFile[]} [mask_files]
 * @typedef {{ path: string, layers: string[], labels: { layer: string, label: string }[], replaces: Record<string, string> }} MaskFile
 * @typedef {{ summary: string, scans: Outcome[], skipped: import("./skipped.js").Skipped[], notes: string[] }} Report
 */

/** @param {Report} report */
export function showReport(report) {
  const body = el("tbody");
  for (const scan of report.scans) body.append(outcomeRow(scan));
  const head = el("tr", {}, ...["Scan", "From", "Result"].map((title) => el("th", {}, title)));
  const worklist = el("a", { className: "button primary", href: `/projects/${byId("project").dataset.id}/` }, "Go to the worklist");
  fill(
    byId("report"),
    el("div", { className: "row spread" }, el("h2", {}, report.summary), report.scans.length > 0 && worklist),
    ...skippedFiles(report.skipped, true),
    ...report.notes.map((note) => el("p", { className: "message warning" }, note)),
    report.scans.length > 0 && el("div", { className: "card flush scrolling" }, el("table", {}, el("thead", {}, head), body)),
    ...skippedFiles(report.skipped, false),
  );
}

/** @param {Outcome} scan */
function outcomeRow(scan) {
  const results = [
    scan.is_new ? badge("imported", "good") : badge("already here"),
    ...scan.masks.map((layer) => badge(`${layer} masks`, "active")),
    scan.details_changed && badge("details updated", "active"),
  ];
  return el(
    "tr",
    {},
    el("td", {}, el("a", { href: `/scans/${scan.id}/` }, scan.name), ...scan.notes.map((note) => el("small", { className: "scan-note" }, note))),
    el("td", { className: "muted" }, scan.source, ...(scan.mask_files ?? []).map(maskLine)),
    el("td", {}, el("div", { className: "row" }, ...results)),
  );
}

/** A pseudonymous scan's files are not named. @param {MaskFile} file */
function maskLine({ path, layers, labels, replaces }) {
  const became = [...new Set(labels.map(({ layer, label }) => `${layer}: ${label}`))].join(", ") || `${layers.join(" and ")}: empty`;
  const replaced = Object.entries(replaces).map(([layer, who]) => `; replaces the ${layer} confirmed by ${who}`);
  return el("div", {}, `${path || "A mask"} as ${became}`, ...replaced);
}
