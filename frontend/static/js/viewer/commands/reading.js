/** Reopening a reading, starting one from another, and excluding the scan. */

import { api } from "../../lib/api.js";
import { standingOf, switchReading, updateReading } from "../opening.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

/** @param {Viewer} viewer @param {string} reason An empty one takes the scan back. */
export async function setExclusion(viewer, reason) {
  await api("PUT", `/api/scans/${viewer.scan.id}/exclusion/`, { reason });
  viewer.scan.exclusion_reason = reason;
  updateReading(viewer, {});
}

/** @param {Viewer} viewer @param {string[]} layers None means all. */
export async function reopen(viewer, layers) {
  await viewer.saved();
  updateReading(viewer, standingOf(await api("POST", `/api/readings/${viewer.reading.id}/reopen/`, { layers })));
}

/** Reopen the main layers that are left, or that lack a label, and no others. @param {Viewer} viewer */
async function takeUpRest(viewer) {
  const { progress } = viewer;
  const layers = viewer.marks.layers.filter((name) => progress.mainLeft.includes(name) || progress.parts[name].unreviewed.length > 0);
  for (const layer of layers) progress.chosen.set(layer, true);
  await reopen(viewer, layers);
  viewer.chooseLayerAtWork();
}

/** @param {Viewer} viewer */
export function addReadingCommands(viewer) {
  const copy = async () => switchReading(viewer, (await api("POST", `/api/readings/${viewer.reading.id}/copy/`)).id);
  viewer.addCommand({ id: "reopen", label: "Reopen", run: () => reopen(viewer, []) });
  viewer.addCommand({ id: "take-up", label: "Reopen the layers that are left", run: () => takeUpRest(viewer) });
  viewer.addCommand({ id: "reload", label: "Reload", run: () => location.reload() });
  viewer.addCommand({ id: "correct", label: "Start your own reading from this mask", run: copy });
  viewer.addCommand({ id: "own", label: "Open your own reading", run: () => switchReading(viewer, "mine") });
  viewer.addCommand({ id: "include", label: "Take the scan back", run: () => setExclusion(viewer, "") });
}
