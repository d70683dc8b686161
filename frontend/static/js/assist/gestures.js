/** The AI click, scribble and box. */

import { toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { LABEL, UNSURE } from "../viewer/core/marks.js";
import { penIsFree } from "../viewer/tools/painting.js";
import { packSlice, unpackSlice } from "../viewer/transfer.js";

/** @typedef {import("../viewer/viewer.js").Viewer} Viewer */
/** @typedef {import("./adviser.js").Adviser} Adviser */
/** @typedef {import("../viewer/core/geometry.js").Point} Point */
/** @typedef {{gesture: string, points: number[][], add: boolean, label: number}} Gesture */

// A hand that moves less than this between pressing and letting go has clicked.
const DRAG_PX = 5;
const MARKER_PX = 5;
// The server's limits.
const MAX_POINTS = 4096;
const MAX_EARLIER = 20;
const COLORS = { add: "#3cc79b", remove: "#f08a75" };

/** @typedef {{layer: string, index: number, gesture: Gesture, after: unknown, settle(): void}} Awaited */

/** Sends gestures one at a time, so that each starts from the last one's answer. */
class Refiner {
  #queue = Promise.resolve();
  /** The gestures whose answers alone have made a slice what it now is. */
  #run = { slice: "", gestures: /** @type {Gesture[]} */ ([]) };
  /** Those neither answered nor cancelled, oldest first. @type {Set<Awaited>} */
  #awaited = new Set();
  /** The undo steps that answers made. @type {WeakSet<object>} */
  #answers = new WeakSet();

  /** @param {Viewer} viewer @param {Adviser} adviser */
  constructor(viewer, adviser) {
    this.viewer = viewer;
    this.adviser = adviser;
    viewer.on("changed", () => (this.#run = { slice: "", gestures: [] }));
    viewer.cancelAwaited = () => this.#cancelLast();
  }

  /** The latest undo step that is no answer. */
  get #lastEdit() {
    return this.viewer.history.done.findLast((edit) => !this.#answers.has(edit));
  }

  #cancelLast() {
    const last = [...this.#awaited].at(-1);
    if (!last || last.after !== this.#lastEdit) return false;
    last.settle();
    toast(`The AI ${last.gesture.gesture} is cancelled.`);
    return true;
  }

  /**
   * Resolves once the answer is applied, the gesture is cancelled, or the reader has been told why nothing changed.
   * @param {number} index @param {Gesture} gesture @returns {Promise<void>}
   */
  send(index, gesture) {
    return new Promise((resolve) => {
      const settle = () => {
        this.#awaited.delete(awaited);
        resolve();
      };
      const awaited = { layer: this.viewer.pen.layer, index, gesture, after: this.#lastEdit, settle };
      this.#awaited.add(awaited);
      this.#queue = this.#queue
        .then(() => this.#refine(awaited))
        .catch((error) => {
          if (this.#awaited.has(awaited)) toast(`The AI ${gesture.gesture} changed nothing. ${error.message}`, "warning");
          this.adviser.poll();
        })
        .then(settle);
    });
  }

  /** @param {Awaited} awaited */
  async #refine(awaited) {
    if (!this.#awaited.has(awaited)) return;
    const { viewer } = this;
    const { layer, index, gesture } = awaited;
    const slice = `${layer}:${index}`;
    const earlier = this.#run.slice === slice ? this.#run.gestures.slice(-MAX_EARLIER) : [];
    const sent = labelsOf(viewer.marks.slice(layer, index));
    const body = { ...gesture, earlier, index, labels: await packSlice(sent) };
    const answer = await unpackSlice((await api("POST", `${this.adviser.url(layer)}gestures/`, body)).labels);
    // The reader may have drawn on meanwhile, and their hand wins.
    await viewer.idle();
    if (!this.#awaited.has(awaited)) return;
    const labels = labelsOf(viewer.marks.slice(layer, index));
    const locked = viewer.protectedIn(layer);
    let heldBack = false;
    for (let voxel = 0; voxel < labels.length; voxel++) {
      if (answer[voxel] === sent[voxel] || labels[voxel] !== sent[voxel]) continue;
      heldBack ||= locked.has(sent[voxel]) || locked.has(answer[voxel]);
      labels[voxel] = answer[voxel];
    }
    if (viewer.applySlices(`AI ${gesture.gesture}`, [{ layer, index, labels }], { edited: true })) {
      this.#answers.add(viewer.history.done[viewer.history.done.length - 1]);
    } else if (heldBack) toast(`The AI ${gesture.gesture} would change a locked or hidden label.`);
    else toast(gesture.add ? "Nothing more to add there." : "Nothing of this label to remove there.");
    this.#run = { slice, gestures: [...earlier, gesture] };
  }
}

/** @param {Uint8Array} marks */
function labelsOf(marks) {
  const labels = marks.slice();
  for (let voxel = 0; voxel < labels.length; voxel++) labels[voxel] &= LABEL;
  return labels;
}

/** @typedef {{path: Point[], add: boolean, dragged: boolean}} Stroke */

/**
 * The pointer handlers of a tool. A stroke stays on screen until its answer has come.
 * @param {Viewer} viewer @param {Refiner} refiner @param {"scribble" | "box"} whenDragged
 * @returns {Pick<import("../viewer/types.js").Tool, "down" | "move" | "up" | "cancel" | "draw">}
 */
function handlers(viewer, refiner, whenDragged) {
  /** @type {Stroke | null} */
  let stroke = null;
  /** @type {Set<Stroke>} */
  const shown = new Set();
  const hide = (/** @type {Stroke | null} */ done) => {
    if (done) shown.delete(done);
    viewer.redraw([viewer.panes[0]]);
  };
  return {
    down({ point, alt }) {
      const refusal = viewer.pen.value === UNSURE ? "Choose a label other than Unsure." : refiner.adviser.withheld;
      if (refusal) return toast(`AI help is off. ${refusal}`, "warning");
      if (!alt && !penIsFree(viewer)) return;
      shown.add((stroke = { path: [point], add: !alt, dragged: false }));
      // Only the rows of the marker, since the click is not sent while a frame is being drawn.
      const rows = Math.ceil(MARKER_PX / viewer.panes[0].scale / viewer.geometry.spacingMm[1]) + 2;
      viewer.redraw([viewer.panes[0]], [Math.round(point[1]) - rows, Math.round(point[1]) + rows]);
    },
    move({ point, pane }) {
      if (!stroke) return;
      const [from, to] = [pane.toScreen(stroke.path[0]), pane.toScreen(point)];
      stroke.dragged ||= Math.hypot(to[0] - from[0], to[1] - from[1]) > DRAG_PX;
      if (!stroke.dragged) return;
      stroke.path[whenDragged === "box" ? 1 : Math.min(stroke.path.length, MAX_POINTS - 1)] = point;
      viewer.redraw([viewer.panes[0]]);
    },
    up() {
      const done = stroke;
      stroke = null;
      if (!done || !(done.dragged || viewer.geometry.contains(done.path[0]))) return hide(done);
      const voxels = done.path.map((point) => viewer.geometry.voxelAt(point));
      const [gesture, points] = [done.dragged ? whenDragged : "click", voxels.map((voxel) => voxel.slice(1))];
      viewer.count({ clicks: 1 });
      refiner.send(voxels[0][0], { gesture, points, add: done.add, label: viewer.pen.value }).then(() => hide(done));
    },
    cancel() {
      hide(stroke);
      stroke = null;
    },
    draw(context, pane) {
      for (const { path, add, dragged } of shown) {
        if (pane.plane.axis !== 0 || !pane.shows(path[0])) continue;
        const corners = path.map((point) => pane.toScreen(point));
        const [x, y] = corners[0];
        context.beginPath();
        if (!dragged) context.arc(x, y, MARKER_PX - 1, 0, 2 * Math.PI);
        else if (whenDragged === "box") context.rect(x, y, corners[1][0] - x, corners[1][1] - y);
        else for (const corner of corners) context.lineTo(corner[0], corner[1]);
        Object.assign(context, { strokeStyle: add ? COLORS.add : COLORS.remove, lineWidth: 2, lineJoin: "round" });
        context.stroke();
      }
    },
  };
}

/** @param {Viewer} viewer @param {Adviser} adviser */
export function addGestureTools(viewer, adviser) {
  const refiner = new Refiner(viewer, adviser);
  const shared = { edits: true, acquiredOnly: true };
  viewer.addTool({
    id: "ai-click",
    label: "AI click",
    key: "a",
    icon: "M9 9l11 4-5 2-2 5zM9 2v3M2 9h3M4 4l2 2M14 4l-2 2M4 14l2-2",
    hint: "Click or scribble to add the active label. Hold Alt to remove it.",
    ...shared,
    ...handlers(viewer, refiner, "scribble"),
  });
  viewer.addTool({
    id: "ai-box",
    label: "AI box",
    key: "Shift+A",
    icon: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M12 8l1.2 2.8L16 12l-2.8 1.2L12 16l-1.2-2.8L8 12l2.8-1.2z",
    hint: "Drag a box around a finding to add it. Hold Alt to remove what is in the box.",
    ...shared,
    ...handlers(viewer, refiner, "box"),
  });
}
