/** Shows the first image with as little code as it takes, and then brings in the rest. */

import { attempt } from "../lib/actions.js";
import { pageData } from "../lib/dom.js";
import { PRESETS, windowOver } from "./settings.js";
import { Viewer } from "./viewer.js";

/** @type {import("./types.js").Start} */
const start = pageData("start");
export const viewer = new Viewer(start);
Object.assign(window, { viewer }); // For the console and for tests, whose imports Firefox would run anew.

if (start.chest) {
  viewer.set({ width: PRESETS[0].width, level: PRESETS[0].level });
  viewer.cursor[2] = Math.floor(start.scan.shape[2] / 3); // Through the right lung, not the spine.
}
await viewer.voxels.load(start.slice, 1, true);
if (!start.scan.calibrated) viewer.set(windowOver(viewer.voxels.slice(start.slice)));
viewer.maximise(start.scan.shape[0] === 1 ? viewer.panes[0] : null);
viewer.drawNow([viewer.panes[0]]);
performance.mark("first-image");

attempt(async () => {
  const { openWorkstation } = await import("./workstation.js");
  await openWorkstation(viewer, start);
});
