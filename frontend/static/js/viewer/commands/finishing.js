/** Finishing a scan or a layer: a run through the slices not yet seen, one question, and on to the next scan. */

import { toast } from "../../lib/actions.js";
import { api } from "../../lib/api.js";
import { byId } from "../../lib/dom.js";
import { pause } from "../../lib/pause.js";
import { counted } from "../../lib/wording.js";
import { clamp } from "../core/geometry.js";
import { standingOf, updateReading } from "../opening.js";
import { ANSWER_WITHIN_MS } from "../saving/autosave.js";
import { ask } from "../ui/dialogs.js";
import { fetchAhead } from "../voxels.js";
import { listed } from "../wording.js";
import { anyAwaited, confirmSlices, goToUnconfirmed, isSampled, reveal } from "./confirming.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

// Thin slices differ little from their neighbours, so they pass faster: about 25 mm a second.
const [DWELL_MS_PER_MM, MIN_DWELL_MS, MAX_DWELL_MS] = [40, 60, 200];

/** @param {string} url @param {object} body */
const post = (url, body) => api("POST", url, body, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) });

/**
 * Say what is being waited for, and allow no edit meanwhile: it would come too late, or be cut off by the next page.
 * @template Result @param {Viewer} viewer @param {string} text @param {() => Promise<Result>} action
 */
async function waitingFor(viewer, text, action) {
  const banner = byId("run-through");
  banner.textContent = viewer.waitingFor = text;
  banner.hidden = false;
  try {
    return await action();
  } finally {
    viewer.waitingFor = "";
    banner.hidden = true;
  }
}

/**
 * Reserves it for this reader, and gives the same answer when asked again.
 * @param {Viewer} viewer @param {boolean} [ahead] Only to load it early. @returns {Promise<number | null>}
 */
async function nextScan({ scan, marks, progress }, ahead = false) {
  const chosen = marks.layers.filter((layer) => progress.chosen.get(layer) !== false);
  const layers = chosen.length < marks.layers.length ? chosen : [];
  return (await post(`/api/projects/${scan.project.id}/next/`, { after: scan.id, layers, ahead })).scan;
}

/**
 * Play slices until the reader touches anything. Returns whether they let it run to the end.
 * @param {Viewer} viewer @param {string[]} layers @param {number[]} slices
 */
async function runThrough(viewer, layers, slices) {
  const listening = new AbortController();
  const { signal } = listening;
  for (const name of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(name, (event) => ("repeat" in event && event.repeat) || listening.abort(), {
      signal,
      capture: true,
    });
  }
  reveal(viewer, layers);
  viewer.panes[0].fit();
  const banner = byId("run-through");
  const dwellMs = clamp(viewer.geometry.spacingMm[0] * DWELL_MS_PER_MM, MIN_DWELL_MS, MAX_DWELL_MS);
  for (let done = 0; done < slices.length && !signal.aborted; done++) {
    banner.textContent = `${counted(slices.length - done, "slice")} not yet seen. Any key or click stops to correct.`;
    banner.hidden = false;
    do {
      viewer.goTo(slices[done]);
      await pause(dwellMs);
    } while (!viewer.seen.has(slices[done], layers) && !signal.aborted);
  }
  banner.hidden = true;
  const completed = !signal.aborted;
  listening.abort();
  return completed;
}

/** Returns whether every slice asked for is confirmed now. @param {Viewer} viewer @param {string[]} layers */
async function confirmRest(viewer, layers) {
  const left = () => viewer.progress.left(layers);
  if (left().length === 0) return true;
  if (!isSampled(viewer) && anyAwaited(viewer, layers, left())) return false;
  if (isSampled(viewer)) {
    if (!left().includes(viewer.cursor[0])) goToUnconfirmed(viewer, 1, layers);
    toast(`${counted(left().length, "slice")} still to draw and confirm, starting with this one.`);
    return false;
  }
  viewer.drawNow();
  const unseen = () => left().filter((slice) => !viewer.seen.has(slice, layers));
  // New proposals may be taken meanwhile, and then their slices are shown again.
  while (unseen().length > 0) if (!(await runThrough(viewer, layers, unseen()))) return false;
  byId("finish-what").textContent = layers.length < viewer.layers.length ? listed(layers) : "this scan";
  byId("finish-count").textContent = counted(left().length, "slice");
  if (!(await ask("finish-dialog"))) return false;
  if (unseen().length > 0) return confirmRest(viewer, layers);
  return confirmSlices(viewer, layers, left(), "Confirm viewed slices");
}

/**
 * The layers to name to the server, where none means all. A layer that is named takes the ground truth back from
 * another reading even if it is unchanged, which finishing the whole scan again must not do.
 * @param {Viewer} viewer
 */
function layersToFinish({ progress, layers }) {
  const { confirming } = progress;
  if (layers.every(({ name }) => confirming.includes(name) || progress.isDone(name))) return [];
  return confirming.length > 0 ? confirming : layers.map(({ name }) => name).filter((name) => progress.isDone(name));
}

/** Offer the main layers that were left out. Returns whether the reader goes to the next scan instead. @param {Viewer} viewer */
async function leavesTheRest(viewer) {
  const { mainLeft, chosen } = viewer.progress;
  if (mainLeft.length === 0) return true;
  for (const element of document.querySelectorAll(".layers-left")) element.textContent = listed(mainLeft);
  const choice = await ask("layers-left-dialog");
  if (choice === "stay") {
    for (const layer of mainLeft) chosen.set(layer, true);
    viewer.chooseLayerAtWork();
    viewer.emit("layers");
    viewer.redraw();
  }
  return choice === "next";
}

/**
 * Returns a function that reserves the next scan, and starts loading it once this one's voxels are here.
 * @param {Viewer} viewer @param {import("../saving/work-log.js").WorkLog} workLog
 */
export function addFinishing(viewer, workLog) {
  /** Returns whether they are finished now. @param {string[]} [only] By default those at work. */
  const finish = async (only) => {
    if (!viewer.offered) await viewer.answered();
    if (viewer.edit || !viewer.mayEdit()) return false;
    if (viewer.reading.layers_revision !== viewer.layersRevision) {
      toast("Reload before finishing, to see the labels and layers as they are now.");
      return false;
    }
    const layers = only ?? viewer.progress.confirming;
    if (layers.length === 0 && viewer.progress.mainLeft.length > 0) {
      toast("No layer is ticked. Tick one under Layers.");
      return false;
    }
    if (!(await confirmRest(viewer, layers))) return false;
    const finished = await waitingFor(viewer, "Finishing…", async () => {
      const body = { based_on: await viewer.saved(), layers: only ?? layersToFinish(viewer) };
      if (!(await viewer.mayFinish())) return false;
      updateReading(viewer, standingOf(await post(`/api/readings/${viewer.reading.id}/finish/`, body)));
      return true;
    });
    if (finished) await workLog.send();
    return finished;
  };
  const finishAndGoOn = async () => {
    if (!viewer.ready || viewer.scan.project.archived) return;
    const { confirming, mainLeft } = viewer.progress;
    if (viewer.editable && (confirming.length > 0 || mainLeft.length === 0) && !(await finish())) return;
    if (viewer.editable && !(viewer.mayEdit() && (await leavesTheRest(viewer)))) return;
    const next = await waitingFor(viewer, "Finding the next scan…", () => nextScan(viewer));
    location.assign(next === null ? `/projects/${viewer.scan.project.id}/` : `/scans/${next}/`);
  };
  for (const { name } of viewer.layers)
    viewer.addCommand({ id: `finish-layer-${name}`, label: `Finish ${listed([name])}`, run: () => finish([name]) });
  viewer.addCommand({
    id: "finish-next",
    label: "Finish and open the next scan",
    key: "f",
    group: "Scan",
    run: finishAndGoOn,
  });
  viewer.addCommand({ id: "finish", label: "Finish and stay", key: "Shift+F", group: "Scan", run: () => finish() });
  /** @param {Promise<unknown>} ownVoxels */
  const prepareNext = async (ownVoxels) => {
    if (!viewer.editable) return;
    // A lead or a reviewer gets no scan ahead until a save shows that they are reading, and not only looking.
    const firstSave = new Promise((resolve) => viewer.on("saved", resolve));
    const next = (await nextScan(viewer, true)) ?? (await firstSave.then(() => nextScan(viewer, true)));
    await ownVoxels;
    if (next !== null) await fetchAhead(await api("GET", `/api/scans/${next}/`));
  };
  // This only saves time: finishing asks again, and reports any failure.
  return (/** @type {Promise<unknown>} */ ownVoxels) => prepareNext(ownVoxels).catch(() => {});
}
