/** The brush, the eraser, and the tools that act on one click. */

import { toast } from "../../lib/actions.js";
import { rowsSwept, sweep } from "../core/brush.js";
import { relabelIsland } from "../core/island.js";
import { LABEL } from "../core/marks.js";
import { inkRegion } from "../core/pen.js";
import { areaAround } from "../core/regions.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {import("../types.js").At} At */

/** Whether the active label may be drawn; says why not. @param {Viewer} viewer */
export function penIsFree(viewer) {
  const { layer, value } = viewer.pen;
  const free = !viewer.protectedIn(layer).has(value);
  if (!free) toast(`The active label is ${viewer.locked[layer].has(value) ? "locked" : "hidden"}.`);
  return free;
}

/**
 * The active layer's marks in the cut that a pane is at.
 * @param {Viewer} viewer @param {import("../pane.js").Pane} pane
 */
export function marksIn(viewer, { plane, index }) {
  return viewer.marks.cut(viewer.pen.layer, plane, index);
}

/** @param {Viewer} viewer @param {boolean} isEraser @returns {Partial<import("../types.js").Tool>} */
function stroking(viewer, isEraser) {
  /** @type {{last: import("../types.js").Point, erasing: boolean, lengthMm: number} | null} */
  let stroke = null;
  /** @param {At} at */
  const move = ({ point, pane }) => {
    if (!stroke || !viewer.edit) return;
    const { brushMm, sphere } = viewer.settings;
    sweep(viewer.ink(viewer.edit, stroke.erasing), pane.plane, stroke.last, point, { diameterMm: brushMm, sphere });
    stroke.lengthMm += viewer.geometry.distanceMm(stroke.last, point);
    viewer.redraw([pane], rowsSwept(pane.plane, stroke.last, point, brushMm));
    stroke.last = point;
  };
  return {
    edits: true,
    down: (at) => {
      const erasing = isEraser || at.alt;
      if (!erasing && !penIsFree(viewer)) return;
      stroke = { last: at.point, erasing, lengthMm: 0 };
      viewer.begin(erasing ? "Eraser" : "Brush");
      move(at);
    },
    move,
    up: (at) => {
      if (!stroke) return;
      move(at);
      viewer.count({ strokes: 1, contour_mm: stroke.lengthMm });
      stroke = null;
      viewer.commit();
    },
    cancel: () => {
      if (!stroke) return false;
      stroke = null;
      viewer.discard();
      return true;
    },
  };
}

/** @param {Viewer} viewer */
export function addBrushes(viewer) {
  viewer.addTool({
    ...stroking(viewer, false),
    id: "brush",
    label: "Brush",
    key: "b",
    icon: "M20 4c-3 1-8 6-10 9l2 2c3-2 7-8 8-11zM9 15c-2 0-3 1.5-3 3 0 1-1 2-2 2 4 1.5 7 0 7-3z",
    hint: "Drag to paint the active label; with Alt, to erase. [ and ] change the size.",
  });
  viewer.addTool({
    ...stroking(viewer, true),
    id: "eraser",
    label: "Eraser",
    key: "e",
    icon: "M9 20l-5-5L15 4l6 6-10 10zM8.5 10.5l6 6M11 20h9",
    hint: "Drag to erase in the active label's layer. [ and ] change the size.",
  });
  const sizes = [1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 25, 30, 40, 50, 60];
  const smaller = () => viewer.set({ brushMm: sizes.findLast((mm) => mm < viewer.settings.brushMm) ?? sizes[0] });
  const larger = () => viewer.set({ brushMm: sizes.find((mm) => mm > viewer.settings.brushMm) ?? sizes.at(-1) });
  viewer.addCommand({ id: "smaller", label: "Smaller brush", key: "[", group: "Tools", repeats: true, run: smaller });
  viewer.addCommand({ id: "larger", label: "Larger brush", key: "]", group: "Tools", repeats: true, run: larger });
}

/** @param {Viewer} viewer @param {At} at */
function floodFill(viewer, { point, pane, alt }) {
  if (!viewer.geometry.contains(point) || !(alt || penIsFree(viewer))) return;
  const { plane, index } = pane;
  const voxel = viewer.geometry.voxelAt(point);
  const { voxels, slope, settings } = viewer.sequence;
  const values = plane.cut(voxels.slice, index, new Int16Array(plane.width * plane.height));
  const similar = viewer.settings.similar ? { values, tolerance: settings.tolerance / slope } : null;
  const area = areaAround(voxel[plane.vAxis] * plane.width + voxel[plane.uAxis], marksIn(viewer, pane), plane, similar);
  viewer.count({ clicks: 1 });
  viewer.perform("Flood fill", (edit) => inkRegion(viewer.ink(edit, alt), plane, index, area));
}

/** @param {Viewer} viewer @param {At} at @param {boolean} deleting */
function changeIsland(viewer, { point, pane }, deleting) {
  if (!viewer.geometry.contains(point) || !(deleting || penIsFree(viewer))) return;
  const { layer, value } = viewer.pen;
  const seed = viewer.geometry.voxelAt(point);
  const label = viewer.marks.slice(layer, seed[0])[seed[1] * viewer.scan.shape[2] + seed[2]] & LABEL;
  if (label === 0) return toast(`There is nothing of the ${layer} layer there.`);
  if (viewer.protectedIn(layer).has(label)) return toast("That label is locked or hidden.");
  viewer.count({ clicks: 1 });
  const note = deleting ? "Delete island" : "Relabel island";
  viewer.perform(note, (edit) => relabelIsland(edit, layer, seed, deleting ? 0 : value, pane.plane.axis));
}

/** They act on release, so that the first finger of a pinch does nothing. @param {Viewer} viewer */
export function addClickTools(viewer) {
  viewer.addTool({
    id: "flood",
    label: "Flood fill",
    key: "o",
    icon: "M9 3l9 9-7 7-7-7 7-7M4 12h14M20 16c-1 1.5-1.5 2.3-1.5 3a1.5 1.5 0 0 0 3 0c0-.7-.5-1.5-1.5-3z",
    hint: "Click to fill the area around that point in this view; with Alt, to erase it.",
    edits: true,
    up: (at) => floodFill(viewer, at),
  });
  viewer.addTool({
    id: "delete-island",
    label: "Delete an island",
    key: "x",
    icon: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM9 9l6 6M15 9l-6 6",
    hint: "Click a mark of the active layer to delete all that is joined to it, in 3D.",
    edits: true,
    up: (at) => changeIsland(viewer, at, true),
  });
  viewer.addTool({
    id: "relabel-island",
    label: "Relabel an island",
    key: "Shift+X",
    icon: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM8 12h8M13 9l3 3-3 3",
    hint: "Click a mark of the active layer to give the active label to all that is joined to it, in 3D.",
    edits: true,
    up: (at) => changeIsland(viewer, at, false),
  });
}
