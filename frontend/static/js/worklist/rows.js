/** One scan's line in the worklist. */

import { badge, el } from "../lib/dom.js";

/**
 * @typedef {object} Row
 * @property {number} id
 * @property {string} name
 * @property {string} patient
 * @property {string} site
 * @property {"train" | "validation" | "test"} split
 * @property {keyof typeof STATUSES} status
 * @property {string} exclusion_reason
 * @property {string} reason
 * @property {number} slices
 * @property {number} asked_slices
 * @property {number} confirmed_slices
 * @property {keyof typeof PROPOSALS} proposal
 * @property {{name: string, state: keyof typeof READERS, seconds: number | null}[]} readers
 */

export const STATUSES = /** @type {const} */ ({
  new: ["New", ""],
  in_progress: ["In progress", "active"],
  in_review: ["In review", "warning"],
  finished: ["Finished", "good"],
  excluded: ["Excluded", "bad"],
});
const SPLITS = { train: "Train", validation: "Validation", test: "Test" };
const PROPOSALS = { ready: "Ready", waiting: "Not yet", withheld: "Drawn unaided" };
const READERS = /** @type {const} */ ({
  assigned: ["assigned", ""],
  reserved: ["reserved", ""],
  open: ["reading", "active"],
  returned: ["returned", "warning"],
  finished: ["done", "good"],
  partly_finished: ["some layers done", "good"],
  draft: ["draft kept", ""],
});

/** @param {Row} row */
function progress(row) {
  const asked = row.asked_slices;
  const sampled = asked < row.slices;
  return el(
    "td",
    { className: "nowrap", title: sampled ? `This scan measures the model: ${asked} of its ${row.slices} slices are asked for.` : "" },
    el("progress", { value: row.confirmed_slices, max: asked, ariaLabel: "Slices confirmed" }),
    `${row.confirmed_slices} of ${asked}`,
    sampled && el("span", { className: "muted" }, " sampled"),
  );
}

/** "45 s", "12 min 5 s". @param {number} seconds */
function duration(seconds) {
  const whole = Math.max(1, Math.round(seconds));
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

/** The sum over the readers whose time was measured. @param {Row} row */
function contouringTime({ readers }) {
  const timed = readers.flatMap(({ name, seconds }) => (seconds ? [{ name, seconds }] : []));
  if (timed.length === 0) return el("td", { className: "muted number" }, "–");
  const title = timed.map(({ name, seconds }) => `${name}: ${duration(seconds)}`).join("\n");
  return el("td", { className: "nowrap number", title }, duration(timed.reduce((sum, { seconds }) => sum + seconds, 0)));
}

/** @param {Row} row @param {HTMLElement | null} checkbox */
export function scanRow(row, checkbox) {
  const [status, tone] = STATUSES[row.status];
  const readers = row.readers.map(({ name, state }) => badge(`${name} · ${READERS[state][0]}`, READERS[state][1]));
  const unneeded = row.status === "finished" && row.proposal === "waiting";
  return el(
    "tr",
    {},
    checkbox && el("td", {}, checkbox),
    el("td", {}, el("a", { href: `/scans/${row.id}/` }, row.name), row.reason && el("small", { className: "muted" }, row.reason)),
    el("td", {}, row.patient, row.site && el("span", { className: "muted" }, ` · ${row.site}`)),
    el("td", { className: "nowrap" }, SPLITS[row.split]),
    el("td", { title: row.exclusion_reason }, badge(status, tone)),
    progress(row),
    el("td", { className: row.proposal === "ready" ? "" : "muted" }, unneeded ? "–" : PROPOSALS[row.proposal]),
    el("td", {}, el("span", { className: "row" }, ...readers)),
    contouringTime(row),
  );
}
