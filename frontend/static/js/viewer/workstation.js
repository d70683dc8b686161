/** Everything around the image: tools, keys, panels, saving and the other apps' extensions. */

import { addConfirming } from "./commands/confirming.js";
import { addDisplay } from "./commands/display.js";
import { addFinishing } from "./commands/finishing.js";
import { addNavigation } from "./commands/navigation.js";
import { addOperations } from "./commands/operations.js";
import { addReadingCommands } from "./commands/reading.js";
import { addSequences } from "./commands/sequences.js";
import { addShaping } from "./commands/shaping.js";
import { addWindows } from "./commands/windows.js";
import { listenToKeys } from "./keyboard.js";
import { awaitProposal } from "./late-proposal.js";
import { keepVoxelsLoaded } from "./loading.js";
import { followStanding, openReading, showReading, updateReading } from "./opening.js";
import { listenToPointers } from "./pointer.js";
import { Autosave } from "./saving/autosave.js";
import { WorkLog } from "./saving/work-log.js";
import { addOutliningTools } from "./tools/outlining.js";
import { addBrushes, addClickTools } from "./tools/painting.js";
import { addRuler, addWindowTool } from "./tools/viewing.js";
import { showCaptions } from "./ui/captions.js";
import { bindControls } from "./ui/controls.js";
import { addDialogs } from "./ui/dialogs.js";
import { showHistory } from "./ui/history.js";
import { showLayers } from "./ui/layers.js";
import { showStatus } from "./ui/status.js";
import { showStrip } from "./ui/strip.js";
import { showToolbar } from "./ui/toolbar.js";

/**
 * Each exports `install(viewer)`.
 * @type {(() => Promise<{install(viewer: import("./viewer.js").Viewer): unknown}>)[]}
 */
const EXTENSIONS = [
  () => import("../assist/main.js"),
  () => import("../guidance/viewer.js"),
  () => import("../review/viewer.js"),
  () => import("../diagnosis/viewer.js"),
];

const PARTS = [
  ...[addWindowTool, addBrushes, addOutliningTools, addClickTools, addRuler],
  ...[addShaping, addOperations, addNavigation, addWindows, addSequences, addDisplay],
  ...[addConfirming, addReadingCommands, addDialogs, followStanding],
  ...[showLayers, showHistory, showCaptions, showStrip, showStatus, bindControls, listenToKeys, listenToPointers],
];

/**
 * @param {import("./viewer.js").Viewer} viewer @param {import("./types.js").Start} start
 * @param {Promise<unknown>[]} unsent Work left by an earlier page, which the masks and time that are fetched must include.
 */
async function openWork(viewer, start, unsent) {
  await Promise.all(unsent);
  if (start.scan.project.archived && start.other_reading === null) {
    viewer.ready = true; // Nobody has read the scan, and no reading can be opened now.
    return updateReading(viewer, {});
  }
  const shown = showReading(viewer, await openReading(start));
  // These load while the server gathers the masks. Manual editing goes on even if one fails.
  const extensions = Promise.all(EXTENSIONS.map((load) => load().catch(reportError)));
  await shown;
  if (viewer.editable) viewer.chooseLayerAtWork();
  performance.mark("editable");
  for (const extension of await extensions) {
    try {
      await extension?.install(viewer); // In turn, so that tools and panels are always in the same places.
    } catch (error) {
      reportError(error);
    }
  }
}

/** @param {import("./viewer.js").Viewer} viewer @param {import("./types.js").Start} start */
export async function openWorkstation(viewer, start) {
  const autosave = new Autosave(viewer, start.owner);
  const workLog = new WorkLog(viewer, start.owner);
  const prepareNext = addFinishing(viewer, workLog);
  for (const add of PARTS) add(viewer);
  showToolbar(viewer);
  viewer.selectTool("window");
  const opened = openWork(viewer, start, [autosave.recover(), workLog.send()]);
  const voxels = keepVoxelsLoaded(viewer, opened);
  await opened;
  document.body.dataset.ready = "";
  await Promise.all([awaitProposal(viewer), prepareNext(voxels)]);
}
