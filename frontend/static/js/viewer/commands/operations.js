/** Copying the active label to the next cut, and undo. */

import { toast } from "../../lib/actions.js";
import { LABEL } from "../core/marks.js";
import { inkFor, inkRegion } from "../core/pen.js";
import { regionOf } from "../core/regions.js";
import { marksIn, penIsFree } from "../tools/painting.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

/**
 * Make `region` the active label's extent in the active pane's cut, taking nothing from other labels.
 * @param {Viewer} viewer @param {string} note @param {Uint8Array} region
 */
function reshape(viewer, note, region) {
  const { plane, index } = viewer.activePane;
  const { layer, value } = viewer.pen;
  const marks = marksIn(viewer, viewer.activePane);
  const gained = region.map((inside, at) => Number(inside && (marks[at] & LABEL) === 0));
  const lost = region.map((inside, at) => Number(!inside && (marks[at] & LABEL) === value));
  viewer.count({ clicks: 1 });
  const changed = viewer.perform(note, (edit) => {
    inkRegion(viewer.ink(edit, false), plane, index, gained);
    inkRegion(inkFor(edit, { layer, value: 0 }), plane, index, lost);
  });
  if (!changed) toast(`${note}: nothing to change.`);
}

/** The active label in the active pane, if there is any that may be changed. @param {Viewer} viewer */
function activeRegion(viewer) {
  if (viewer.edit || !viewer.mayEdit([viewer.pen]) || !penIsFree(viewer)) return null;
  const region = regionOf(marksIn(viewer, viewer.activePane), viewer.pen.value);
  if (region.includes(1)) return region;
  toast("This slice has none of the active label.");
  return null;
}

/** @param {Viewer} viewer @param {number} direction */
function copyOn(viewer, direction) {
  const pane = viewer.activePane;
  const target = pane.index + direction;
  if (target < 0 || target >= pane.plane.count) return toast("There is no further slice.");
  const region = activeRegion(viewer);
  if (!region) return;
  viewer.goTo(target, pane);
  reshape(viewer, "Copy to slice", region);
}

/** @param {Viewer} viewer */
export function addOperations(viewer) {
  const editing = { group: "Editing", edits: true };
  const commands = [
    {
      id: "copy-on",
      label: "Copy to the next slice",
      key: "d",
      run: () => copyOn(viewer, 1),
      icon: "M4 7l8-4 8 4-8 4zM12 14v7M9 18l3 3 3-3M4 12l4 2M20 12l-4 2",
    },
    { id: "copy-back", label: "Copy to the previous slice", key: "Shift+D", run: () => copyOn(viewer, -1) },
    {
      id: "undo",
      label: "Undo",
      key: "Ctrl+Z",
      repeats: true,
      run: () => viewer.step("undo"),
      icon: "M9 5L4 10l5 5M4 10h11a5 5 0 0 1 0 10h-3",
    },
    {
      id: "redo",
      label: "Redo",
      key: "Ctrl+Y",
      otherKey: "Ctrl+Shift+Z",
      repeats: true,
      run: () => viewer.step("redo"),
      icon: "M15 5l5 5-5 5M20 10H9a5 5 0 0 0 0 10h3",
    },
  ];
  for (const command of commands) viewer.addCommand({ ...editing, ...command });
}
