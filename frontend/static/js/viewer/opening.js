/** Bringing a reading from the server into the viewer. */

import { api } from "../lib/api.js";
import { Seen } from "./core/seen.js";
import { streamMarks } from "./transfer.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */
/** @typedef {import("./types.js").Reading} Reading */

/** @param {number} scanId @returns {Promise<Reading>} */
export const openOwn = (scanId) => api("POST", `/api/scans/${scanId}/readings/`);

/** @param {import("./types.js").Start} start @returns {Promise<Reading>} */
export function openReading({ scan, other_reading: other }) {
  return other === null ? openOwn(scan.id) : api("GET", `/api/readings/${other}/`);
}

/** Nothing can be edited until all its masks are here. @param {Viewer} viewer @param {Reading} reading */
export async function showReading(viewer, reading) {
  viewer.ready = false;
  const near = viewer.cursor[0];
  for await (const slice of streamMarks(reading.id, { revision: reading.head, near })) {
    viewer.marks.load(slice);
    // The reformats wait for the last slice, since redrawing them meanwhile would hold it up.
    if (slice.index === viewer.cursor[0]) viewer.redraw([viewer.panes[0]]);
  }
  viewer.seen = new Seen(reading);
  viewer.ready = true;
  updateReading(viewer, reading);
}

/** @param {Viewer} viewer @param {Partial<Reading>} changes */
export function updateReading(viewer, changes) {
  Object.assign(viewer.reading, changes);
  viewer.redraw();
  viewer.emit("reading");
}

/** @param {Viewer} viewer @param {number | "mine"} reading */
export function switchReading(viewer, reading) {
  location.assign(`?reading=${reading}&slice=${viewer.cursor[0]}`);
}
