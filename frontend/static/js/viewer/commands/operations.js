/** Commands that change the active label in the active pane, and undo. */

import { toast } from "../../lib/actions.js";
import { counted } from "../../lib/wording.js";
import { gapAround, interpolate } from "../core/interpolation.js";
import { LABEL } from "../core/marks.js";
import { inkFor, inkRegion } from "../core/pen.js";
import { fillHoles, grow, regionOf, shrink, smooth } from "../core/regions.js";
import { marksIn, penIsFree } from "../tools/painting.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

const SHAPING = [
  {
    id: "fill-holes",
    label: "Fill holes",
    key: "Shift+O",
    shape: fillHoles,
    icon: "M12 3a9 9 0 1 0 0 18 9 9 0 1 0 0-18M12 9a3 3 0 1 0 0 6 3 3 0 1 0 0-6M12 10.5v3M10.5 12h3",
  },
  {
    id: "smooth",
    label: "Smooth",
    key: "s",
    shape: smooth,
    icon: "M3 9l3-4 3 4 3-4 3 4 3-4 3 4M3 18c3-5 6-4 9-2s6 3 9-2",
  },
  {
    id: "grow",
    label: "Grow",
    key: "+",
    otherKey: "=",
    shape: grow,
    icon: "M12 9a3 3 0 1 0 0 6 3 3 0 1 0 0-6M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  },
  {
    id: "shrink",
    label: "Shrink",
    key: "-",
    shape: shrink,
    icon: "M8 3v5H3M16 3v5h5M21 16h-5v5M8 21v-5H3M12 11a1 1 0 1 0 0 2 1 1 0 1 0 0-2",
  },
];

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
async function offerInterpolation(viewer) {
  if (!viewer.mayEdit([viewer.pen])) return;
  const { layer } = viewer.pen;
  const ends = gapAround(viewer.marks, layer, viewer.cursor[0]);
  if (!ends) return toast("Confirm a slice on each side of the gap first.");
  const slices = interpolate(viewer.marks, viewer.panes[0].plane, layer, ends);
  if (slices.length === 0) return toast("You have worked on every slice of this gap already.");
  if (ends.includes(viewer.cursor[0])) viewer.goTo(slices[slices.length >> 1].index);
  const text = `Interpolate ${layer} in ${counted(slices.length, "slice")} between ${ends[0] + 1} and ${ends[1] + 1}?`;
  if (!(await viewer.offer(text, slices))) return;
  viewer.count({ clicks: 1 });
  viewer.applySlices("Interpolate", slices);
}

/** @param {Viewer} viewer */
export function addOperations(viewer) {
  const editing = { group: "Editing", edits: true };
  for (const { shape, ...command } of SHAPING) {
    const run = () => {
      const region = activeRegion(viewer);
      if (region) reshape(viewer, command.label, shape(region, viewer.activePane.plane));
    };
    viewer.addCommand({ ...editing, ...command, repeats: true, run });
  }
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
      id: "interpolate",
      label: "Interpolate between confirmed slices",
      key: "i",
      run: () => offerInterpolation(viewer),
      icon: "M8 4h8M3 20h18M7 9.5h2M11 9.5h2M15 9.5h2M5 14.5h2M9 14.5h2M13 14.5h2M17 14.5h2",
    },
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
