/** Bringing a reading from the server into the viewer. */

import { api } from "../lib/api.js";
import { Seen } from "./core/seen.js";
import { fetchRuns } from "./transfer.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */
/** @typedef {import("./types.js").Reading} Reading */

const REFRESH_AFTER_MS = 1000;

/** @param {number} scanId @returns {Promise<Reading>} */
export const openOwn = (scanId) => api("POST", `/api/scans/${scanId}/readings/`);

/** @param {import("./types.js").Start} start @returns {Promise<Reading>} */
export function openReading({ scan, other_reading: other }) {
  return other === null ? openOwn(scan.id) : api("GET", `/api/readings/${other}/`);
}

/** Nothing can be edited until all its masks are here. @param {Viewer} viewer @param {Reading} reading */
export async function showReading(viewer, reading) {
  viewer.ready = false;
  const slices = await fetchRuns(reading.id, reading.head);
  if (slices.some(({ layer }) => !(layer in viewer.marks.states))) return location.reload(); // It was added or renamed since.
  for (const slice of slices) viewer.marks.load(slice);
  viewer.progress.unaided = viewer.marks.layers.filter((layer) => !reading.ai_layers.includes(layer));
  viewer.seen = new Seen(reading, viewer.marks.layers);
  viewer.ready = true;
  updateReading(viewer, reading);
}

/** @param {Viewer} viewer @param {Partial<Reading>} changes */
export function updateReading(viewer, changes) {
  Object.assign(viewer.reading, changes);
  if (changes.layers) viewer.progress.take(changes.layers);
  viewer.redraw();
  viewer.emit("reading");
}

/** What a save, a finish or a reopening can change. @param {Reading} reading */
export const standingOf = ({ status, scan_status, layers, layers_revision }) => ({ status, scan_status, layers, layers_revision });

/** Saving can make a layer the ground truth, or settle a label added later. This asks once the reader pauses. @param {Viewer} viewer */
export function followStanding(viewer) {
  let [timer, round] = [0, 0];
  const refresh = async () => {
    const asked = round;
    const latest = await api("GET", `/api/readings/${viewer.reading.id}/`).catch(() => null);
    await viewer.idle(); // The notice moves the images, which must not happen under a stroke.
    const head = await viewer.saved().catch(() => null);
    if (asked !== round || latest?.head !== head || latest?.status !== viewer.reading.status) return;
    Object.assign(viewer.reading, standingOf(latest));
    viewer.progress.take(latest.layers);
    viewer.emit("layers");
  };
  viewer.on("changed reading", () => round++);
  viewer.on("saved", () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, REFRESH_AFTER_MS);
  });
}

/** @param {Viewer} viewer @param {number | "mine"} reading */
export function switchReading(viewer, reading) {
  location.assign(`?reading=${reading}&slice=${viewer.cursor[0]}`);
}
