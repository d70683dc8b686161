/** Shows the first image with as little code as it takes, and then brings in the rest. */

import { attempt } from "../lib/actions.js";
import { pageData } from "../lib/dom.js";
import { Viewer } from "./viewer.js";

/** @type {import("./types.js").Start} */
const start = pageData("start");
export const viewer = new Viewer(start);
Object.assign(window, { viewer }); // For the console and for tests, whose imports Firefox would run anew.

const { sequence = 0, sideBySide = false, window: kept, limits } = viewer.preferences.read();
for (const each of viewer.sequences) if (each.unit === "HU") each.set({ ...kept, ...limits });
viewer.open(viewer.sequences[sequence] ?? viewer.sequence);
viewer.showSideBySide(sideBySide);
await viewer.panes[0].sequence.voxels.load(start.slice, 1, true);
viewer.drawNow([viewer.panes[0]]);
performance.mark("first-image");

attempt(async () => {
  const { openWorkstation } = await import("./workstation.js");
  await openWorkstation(viewer, start);
});
