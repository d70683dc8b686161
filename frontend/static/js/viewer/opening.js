/** Bringing a reading from the server into the viewer, and changing which one is shown or its standing. */

import { toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { Seen } from "./core/seen.js";
import { streamMarks } from "./transfer.js";
import { pause } from "./voxels.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */
/** @typedef {import("./types.js").Reading} Reading */

const POLL_MS = 1500;

/** @param {number} scanId @returns {Promise<Reading>} */
const openOwn = (scanId) => api("POST", `/api/scans/${scanId}/readings/`);

/** @param {import("./types.js").Start} start @returns {Promise<Reading>} */
export function openReading({ scan, other_reading: other }) {
  return other === null ? openOwn(scan.id) : api("GET", `/api/readings/${other}/`);
}

/** Nothing can be edited until all its masks are here. @param {Viewer} viewer @param {Reading} reading */
export async function showReading(viewer, reading) {
  viewer.ready = false;
  for await (const slice of streamMarks(reading.id, { revision: reading.head, near: viewer.cursor[0] })) {
    viewer.marks.load(slice);
    viewer.arrived(slice.index, slice.index);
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

/**
 * A freshly imported scan's proposal is taken when it comes, unless the reader has begun by then.
 * @param {Viewer} viewer
 */
export async function awaitProposal(viewer) {
  const { reading, history } = viewer;
  if (!reading.mine || !reading.proposal_pending) return;
  const begun = () => viewer.busy || history.done.length + history.undone.length > 0;
  for (let latest = reading; latest.proposal_pending && !begun();) {
    await pause(POLL_MS);
    latest = await api("GET", `/api/readings/${reading.id}/`).catch(() => latest);
  }
  updateReading(viewer, { proposal_pending: false });
  if (begun()) return;
  viewer.ready = false;
  const { head } = reading;
  await showReading(viewer, await openOwn(viewer.scan.id).catch(() => reading));
  if (reading.head !== head) toast("The proposal has arrived.");
}

/** @param {Viewer} viewer @param {number | "mine"} reading */
export function switchReading(viewer, reading) {
  location.assign(`?reading=${reading}&slice=${viewer.cursor[0]}`);
}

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
