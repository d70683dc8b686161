/** AI help in the viewer: gestures, better proposals from what was confirmed, and guided review. */

import { addStyles } from "../lib/dom.js";
import { Adviser } from "./adviser.js";
import { Answering } from "./answering.js";
import { addGestureTools } from "./gestures.js";
import { Guide } from "./guide.js";
import { showObjects } from "./object-display.js";
import { Objects } from "./objects.js";
import { addPanel } from "./panel.js";
import { Proposals } from "./proposals.js";

/** @param {import("../viewer/viewer.js").Viewer} viewer */
export function install(viewer) {
  addStyles("assist");
  const adviser = new Adviser(viewer);
  const objects = new Objects(viewer, adviser);
  addGestureTools(new Answering(viewer, adviser, objects));
  showObjects(objects);
  addPanel(viewer, adviser, new Proposals(viewer, adviser), objects);
  new Guide(viewer, adviser);
  adviser.start();
}
