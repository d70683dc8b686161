/** Reopening a reading, starting one from another, and excluding the scan. */

import { api } from "../../lib/api.js";
import { switchReading, updateReading } from "../opening.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {import("../types.js").Reading} Reading */

/** @param {Viewer} viewer @param {string} reason An empty one takes the scan back. */
export async function setExclusion(viewer, reason) {
  await api("PUT", `/api/scans/${viewer.scan.id}/exclusion/`, { reason });
  viewer.scan.exclusion_reason = reason;
  updateReading(viewer, {});
}

/** @param {Viewer} viewer */
export function addReadingCommands(viewer) {
  /** @param {string} action @returns {Promise<Reading>} */
  const ask = (action) => api("POST", `/api/readings/${viewer.reading.id}/${action}/`);
  const reopen = async () => updateReading(viewer, { status: (await ask("reopen")).status });
  const copy = async () => switchReading(viewer, (await ask("copy")).id);
  viewer.addCommand({ id: "reopen", label: "Reopen", run: reopen });
  viewer.addCommand({ id: "correct", label: "Start your own reading from this mask", run: copy });
  viewer.addCommand({ id: "own", label: "Open your own reading", run: () => switchReading(viewer, "mine") });
  viewer.addCommand({ id: "include", label: "Take the scan back", run: () => setExclusion(viewer, "") });
}
