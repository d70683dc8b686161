/** Finishing a scan: a run through the slices not yet seen, one question, and on to the next scan. */

import { toast } from "../../lib/actions.js";
import { api } from "../../lib/api.js";
import { byId } from "../../lib/dom.js";
import { pause } from "../../lib/pause.js";
import { counted } from "../../lib/wording.js";
import { clamp } from "../core/geometry.js";
import { updateReading } from "../opening.js";
import { ask } from "../ui/dialogs.js";
import { fetchAhead } from "../voxels.js";
import { confirmSlices, goToUnconfirmed, isSampled, showEverything, unconfirmed } from "./confirming.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

// Thin slices differ little from their neighbours, so they pass faster: about 25 mm a second.
const [DWELL_MS_PER_MM, MIN_DWELL_MS, MAX_DWELL_MS] = [40, 60, 200];

/**
 * Reserves it for this reader, and gives the same answer when asked again.
 * @param {Viewer} viewer @returns {Promise<number | null>}
 */
async function nextScan({ scan }) {
  return (await api("POST", `/api/projects/${scan.project.id}/next/`, { after: scan.id })).scan;
}

/**
 * Play slices until the reader touches anything. Returns whether they let it run to the end.
 * @param {Viewer} viewer @param {number[]} slices
 */
async function runThrough(viewer, slices) {
  const listening = new AbortController();
  const { signal } = listening;
  for (const name of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(name, (event) => ("repeat" in event && event.repeat) || listening.abort(), {
      signal,
      capture: true,
    });
  }
  showEverything(viewer);
  viewer.panes[0].fit();
  const banner = byId("run-through");
  const dwellMs = clamp(viewer.geometry.spacingMm[0] * DWELL_MS_PER_MM, MIN_DWELL_MS, MAX_DWELL_MS);
  for (let done = 0; done < slices.length && !signal.aborted; done++) {
    banner.textContent = `${counted(slices.length - done, "slice")} not yet seen. Any key or click stops to correct.`;
    banner.hidden = false;
    do {
      viewer.goTo(slices[done]);
      await pause(dwellMs);
    } while (!viewer.seen.whole.has(slices[done]) && !signal.aborted);
  }
  banner.hidden = true;
  const completed = !signal.aborted;
  listening.abort();
  return completed;
}

/** Returns whether every slice asked for is confirmed now. @param {Viewer} viewer */
async function confirmRest(viewer) {
  const left = unconfirmed(viewer);
  if (left.length === 0) return true;
  if (isSampled(viewer)) {
    if (!left.includes(viewer.cursor[0])) goToUnconfirmed(viewer, 1);
    toast(`${counted(left.length, "slice")} still to draw and confirm, starting with this one.`);
    return false;
  }
  viewer.drawNow();
  const unseen = () => unconfirmed(viewer).filter((slice) => !viewer.seen.whole.has(slice));
  // New proposals may be taken meanwhile, and then their slices are shown again.
  while (unseen().length > 0) if (!(await runThrough(viewer, unseen()))) return false;
  byId("finish-count").textContent = counted(unconfirmed(viewer).length, "slice");
  if (!(await ask("finish-dialog"))) return false;
  if (unseen().length > 0) return confirmRest(viewer);
  confirmSlices(viewer, unconfirmed(viewer), "Confirm viewed slices");
  return true;
}

/**
 * Returns a function that reserves the next scan, and starts loading it once this one's voxels are here.
 * @param {Viewer} viewer @param {import("../saving/work-log.js").WorkLog} workLog
 */
export function addFinishing(viewer, workLog) {
  const finish = async () => {
    if (viewer.edit || !viewer.mayEdit() || !(await confirmRest(viewer))) return false;
    const head = await viewer.saved();
    const { status } = await api("POST", `/api/readings/${viewer.reading.id}/finish/`, { based_on: head });
    updateReading(viewer, { status });
    await workLog.send();
    return true;
  };
  const finishAndGoOn = async () => {
    if (!viewer.ready || (viewer.editable && !(await finish()))) return;
    const next = await nextScan(viewer);
    location.assign(next === null ? `/projects/${viewer.scan.project.id}/` : `/scans/${next}/`);
  };
  viewer.addCommand({
    id: "finish-next",
    label: "Finish and open the next scan",
    key: "f",
    group: "Scan",
    run: finishAndGoOn,
  });
  viewer.addCommand({ id: "finish", label: "Finish and stay", key: "Shift+F", group: "Scan", run: finish });
  /** @param {Promise<unknown>} ownVoxels */
  const prepareNext = async (ownVoxels) => {
    const next = viewer.editable ? await nextScan(viewer) : null;
    await ownVoxels;
    if (next !== null) await fetchAhead(await api("GET", `/api/scans/${next}/`));
  };
  // This only saves time: finishing asks again, and reports any failure.
  return (/** @type {Promise<unknown>} */ ownVoxels) => prepareNext(ownVoxels).catch(() => {});
}
