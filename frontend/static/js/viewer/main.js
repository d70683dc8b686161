/** Shows the first image with as little code as it takes, and then brings in the rest. */

import { attempt } from "../lib/actions.js";
import { pageData } from "../lib/dom.js";
import { windowOver } from "./settings.js";
import { Viewer } from "./viewer.js";

/** @type {import("./types.js").Start} */
const start = pageData("start");
export const viewer = new Viewer(start);

await viewer.voxels.load(start.slice, 1, true);
if (!start.scan.calibrated) viewer.set(windowOver(viewer.voxels.slice(start.slice)));
viewer.maximise(start.scan.shape[0] === 1 ? viewer.panes[0] : null);
viewer.drawNow();
performance.mark("first-image");

attempt(async () => {
  const { openWorkstation } = await import("./workstation.js");
  await openWorkstation(viewer, start);
});
