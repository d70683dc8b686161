/** The AI click, scribble, box and lasso, and carrying a drawn slice through the volume. */

import { toast } from "../lib/actions.js";
import { LABEL, UNSURE } from "../viewer/core/marks.js";
import { penIsFree } from "../viewer/tools/painting.js";

/** @typedef {import("../viewer/viewer.js").Viewer} Viewer */
/** @typedef {import("./answering.js").Answering} Answering */
/** @typedef {import("../viewer/core/geometry.js").Point} Point */
/** @typedef {{path: Point[], pane: import("../viewer/pane.js").Pane, add: boolean, dragged: boolean}} Stroke */

// A hand that moves less than this between pressing and letting go has clicked.
const DRAG_PX = 5;
const MARKER_PX = 5;
// The server's limit.
const MAX_POINTS = 4096;
const COLORS = { add: "#3cc79b", remove: "#f08a75" };

/** Says why not, if not. @param {Answering} answering @param {boolean} adding */
function mayAsk({ viewer, adviser }, adding) {
  const refusal = viewer.pen.value === UNSURE ? "Choose a label other than Unsure." : adviser.withheld;
  if (refusal) toast(`AI help is off. ${refusal}`, "warning");
  return !refusal && (!adding || penIsFree(viewer));
}

/**
 * The pointer handlers of a tool. A stroke stays on screen until its answer has come.
 * @param {Answering} answering @param {"scribble" | "box" | "lasso"} whenDragged
 * @returns {Pick<import("../viewer/types.js").Tool, "down" | "move" | "up" | "cancel" | "finish" | "draw">}
 */
function handlers(answering, whenDragged) {
  const { viewer } = answering;
  /** @type {Stroke | null} */
  let stroke = null;
  /** @type {Set<Stroke>} */
  const shown = new Set();
  const hide = (/** @type {Stroke | null} */ done) => {
    if (!done) return;
    shown.delete(done);
    viewer.redraw([done.pane]);
  };
  return {
    down({ point, pane, alt }) {
      if (!mayAsk(answering, !alt)) return;
      shown.add((stroke = { path: [point], pane, add: !alt, dragged: false }));
      // Only the rows of the marker, since the click is not sent while a frame is being drawn.
      const [row, rows] = [Math.round(point[pane.plane.vAxis]), Math.ceil(MARKER_PX / pane.scale / pane.plane.vMm) + 2];
      viewer.redraw([pane], [row - rows, row + rows]);
    },
    move({ point, pane }) {
      if (!stroke) return;
      const [from, to] = [pane.toScreen(stroke.path[0]), pane.toScreen(point)];
      stroke.dragged ||= Math.hypot(to[0] - from[0], to[1] - from[1]) > DRAG_PX;
      if (!stroke.dragged) return;
      stroke.path[whenDragged === "box" ? 1 : Math.min(stroke.path.length, MAX_POINTS - 1)] = point;
      viewer.redraw([pane]);
    },
    up() {
      const done = stroke;
      stroke = null;
      if (!done || !(done.dragged || viewer.geometry.contains(done.path[0]))) return hide(done);
      const { axis } = done.pane.plane;
      const voxels = done.path.map((point) => viewer.geometry.voxelAt(point));
      const gesture = !done.dragged ? "click" : whenDragged === "lasso" && voxels.length < 3 ? "scribble" : whenDragged;
      const points = voxels.map((voxel) => voxel.toSpliced(axis, 1));
      viewer.count({ clicks: 1 });
      answering.send({ gesture, axis, index: voxels[0][axis], points, add: done.add, label: viewer.pen.value }).then(() => hide(done));
    },
    cancel() {
      const begun = Boolean(stroke);
      hide(stroke);
      stroke = null;
      return begun;
    },
    finish: () => answering.objects.end(),
    draw(context, pane) {
      for (const { path, pane: own, add, dragged } of shown) {
        if (pane.plane.axis !== own.plane.axis || !pane.shows(path[0])) continue;
        const corners = path.map((point) => pane.toScreen(point));
        const [x, y] = corners[0];
        context.beginPath();
        if (!dragged) context.arc(x, y, MARKER_PX - 1, 0, 2 * Math.PI);
        else if (whenDragged === "box") context.rect(x, y, corners[1][0] - x, corners[1][1] - y);
        else for (const corner of corners) context.lineTo(corner[0], corner[1]);
        if (whenDragged === "lasso") context.closePath();
        Object.assign(context, { strokeStyle: add ? COLORS.add : COLORS.remove, lineWidth: 2, lineJoin: "round" });
        context.stroke();
      }
    },
  };
}

/** @param {Answering} answering */
function carry(answering) {
  const { viewer } = answering;
  if (viewer.edit || !viewer.mayEdit([viewer.pen]) || !mayAsk(answering, true)) return;
  const { plane, index } = viewer.activePane;
  const { layer, value } = viewer.pen;
  if (!viewer.marks.cut(layer, plane, index).some((mark) => (mark & LABEL) === value)) return toast("This slice has none of the active label.");
  viewer.count({ clicks: 1 });
  answering.send({ gesture: "drawn", axis: plane.axis, index, points: [], add: true, label: value });
}

/** @type {(Pick<import("../viewer/types.js").Tool, "id" | "label" | "key" | "icon" | "hint"> & {whenDragged: "scribble" | "box" | "lasso"})[]} */
export const TOOLS = [
  {
    id: "ai-click",
    label: "AI click",
    key: "a",
    icon: "M9 9l11 4-5 2-2 5zM9 2v3M2 9h3M4 4l2 2M14 4l-2 2M4 14l2-2",
    hint: "Click or scribble on an object to add it, or on an edge to move that. Hold Alt to remove.",
    whenDragged: "scribble",
  },
  {
    id: "ai-box",
    label: "AI box",
    key: "Shift+A",
    icon: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M12 8l1.2 2.8L16 12l-2.8 1.2L12 16l-1.2-2.8L8 12l2.8-1.2z",
    hint: "Drag a box around an object to add it, and click to correct it. Hold Alt to remove.",
    whenDragged: "box",
  },
  {
    id: "ai-lasso",
    label: "AI lasso",
    key: "Shift+Q",
    icon: "M6 17c-2-1.5-3-3.5-3-6 0-4 4-7 9-7s9 3 9 7-4 7-9 7H9l-3 4M12 7.5l1 2.5 2.5 1-2.5 1-1 2.5-1-2.5L8.5 11l2.5-1z",
    hint: "Draw loosely round an object to add it, and click to correct it. Hold Alt to remove.",
    whenDragged: "lasso",
  },
];

/** @param {Answering} answering */
export function addGestureTools(answering) {
  const { viewer } = answering;
  for (const { whenDragged, ...tool } of TOOLS) viewer.addTool({ ...tool, edits: true, ...handlers(answering, whenDragged) });
  viewer.addCommand({
    id: "ai-carry",
    label: "Carry this slice through the volume",
    key: "Shift+P",
    icon: "M4 12l8-3 8 3-8 3zM12 6V2M9 4l3-2 3 2M12 18v4M9 20l3 2 3-2",
    group: "Editing",
    edits: true,
    run: () => carry(answering),
  });
}
