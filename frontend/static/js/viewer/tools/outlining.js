/** Drawing round an area: freehand with the lasso, or corner by corner. */

import { toast } from "../../lib/actions.js";
import { inkRegion } from "../core/pen.js";
import { polygon } from "../core/regions.js";
import { penIsFree } from "./painting.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {import("../types.js").At} At */
/** @typedef {import("../types.js").Point} Point */

const CLOSE_WITHIN_PIXELS = 8;

export class Outline {
  /** @type {Point[]} */
  corners = [];
  /** Where the next corner would go. @type {Point[]} */
  ahead = [];
  erasing = false;

  /**
   * @param {Viewer} viewer @param {string} note
   * @param {(area: Uint8Array, pane: At["pane"], index: number, corners: Point[]) => unknown} [use] In place of filling it.
   */
  constructor(viewer, note, use) {
    this.use = use;
    this.viewer = viewer;
    this.note = note;
    this.pane = viewer.panes[0];
    /** The cut of that pane in which it is drawn. */
    this.index = 0;
    viewer.on("moved", () => this.pane.index !== this.index && this.complete());
    addEventListener("beforeunload", (event) => this.corners.length > 2 && event.preventDefault());
  }

  /** @param {At} at */
  begin({ point, pane, alt }) {
    this.complete();
    if (alt || penIsFree(this.viewer)) Object.assign(this, { corners: [point], pane, index: pane.index, erasing: alt });
    this.viewer.redraw([pane]);
  }

  /** @param {At} at */
  extend({ point, pane }) {
    if (this.corners.length > 0) this.corners.push(point);
    this.viewer.redraw([pane]);
  }

  drop() {
    const begun = this.corners.length > 0;
    Object.assign(this, { corners: [], ahead: [] });
    this.viewer.redraw([this.pane]);
    return begun;
  }

  /** The reader has gone on to something else. */
  complete() {
    if (this.corners.length === 0) return;
    if (this.corners.length < 3) toast("The outline had fewer than three corners, so nothing was drawn.");
    this.close();
  }

  close() {
    const { corners, viewer, index } = this;
    const { plane } = this.pane;
    this.drop();
    if (corners.length < 3 || !viewer.mayEdit()) return;
    const area = polygon(
      corners.map((corner) => [corner[plane.uAxis], corner[plane.vAxis]]),
      plane,
    );
    viewer.count({ strokes: 1, contour_mm: viewer.geometry.lengthMm([...corners, corners[0]]) });
    if (this.use) this.use(area, this.pane, index, corners);
    else viewer.perform(this.note, (edit) => inkRegion(viewer.ink(edit, this.erasing), plane, index, area));
  }

  /** @param {At} at @param {Point} corner */
  isAt({ point, pane }, corner) {
    return this.viewer.geometry.distanceMm(point, corner) * pane.scale < CLOSE_WITHIN_PIXELS;
  }

  /** @type {import("../types.js").Overlay} */
  draw = (context, pane) => {
    if (pane !== this.pane || this.corners.length === 0) return;
    const positions = [...this.corners, ...this.ahead].map((corner) => pane.toScreen(corner));
    const path = new Path2D(`M${positions.join("L")}`);
    path.rect(positions[0][0] - 3, positions[0][1] - 3, 6, 6);
    Object.assign(context, { strokeStyle: "#000", lineWidth: 3, lineJoin: "round" }).stroke(path);
    Object.assign(context, { strokeStyle: this.erasing ? "#ff4fa3" : "#fff", lineWidth: 1.5 }).stroke(path);
  };
}

/** @param {Viewer} viewer */
export function addOutliningTools(viewer) {
  const lasso = new Outline(viewer, "Lasso");
  viewer.addTool({
    id: "lasso",
    label: "Lasso",
    key: "l",
    icon: "M7 15.5c-2.5-1-4-3-4-5C3 7 7 4 12 4s9 2.5 9 6-4 6.5-9 6.5h-1.5M8.5 14.5a2 2 0 1 0 0 4 2 2 0 1 0 0-4M8 18.5c0 1.5-1 2.5-2.5 3",
    hint: "Draw round an area to fill it; with Alt, to erase it.",
    edits: true,
    down: (at) => lasso.begin(at),
    move: (at) => lasso.extend(at),
    up: () => lasso.close(),
    complete: () => lasso.complete(),
    cancel: () => lasso.drop(),
    draw: lasso.draw,
  });
  const shape = new Outline(viewer, "Polygon");
  /** @param {At} at */
  const addCorner = (at) => {
    const { corners } = shape;
    viewer.count({ clicks: 1 });
    if (corners.length === 0 || at.pane !== shape.pane) shape.begin(at);
    else if (corners.length > 2 && shape.isAt(at, corners[0])) shape.close();
    else shape.extend(at);
  };
  viewer.addTool({
    id: "polygon",
    label: "Polygon",
    key: "Shift+L",
    icon: "M5 8l8-4 7 6-3 10-11-2zM4 7h2v2H4zM19 9h2v2h-2zM5 17h2v2H5z",
    hint: "Click the corners, the first with Alt to erase. Enter, a double click or the first corner closes it.",
    edits: true,
    down: addCorner,
    hover: ({ point, pane }) => {
      if (shape.corners.length === 0 || pane !== shape.pane) return;
      shape.ahead = [point];
      viewer.redraw([pane]);
    },
    finish: () => shape.close(),
    complete: () => shape.complete(),
    interrupt: () => shape.corners.pop(),
    cancel: () => shape.drop(),
    draw: shape.draw,
  });
}
