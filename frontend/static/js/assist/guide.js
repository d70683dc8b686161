/** Guided review: going to the places where a correction is expected to gain most. */

import { toast } from "../lib/actions.js";
import { CONFIRMED } from "../viewer/core/marks.js";
import { frameBox } from "../viewer/overlays.js";

/** @typedef {import("./adviser.js").Place} Place */

// Two places on one slice that are nearer than this were on screen together.
const SAME_PLACE_MM = 45;

/** @param {Place} place @returns {import("../viewer/core/geometry.js").Point} */
const centreOf = ({ index, row, column }) => [index, row, column];

export class Guide {
  /** The places led to already. Pressing on past one means that the reader is content with it. @type {Place[]} */
  #visited = [];
  /** @type {Place | null} */
  #shown = null;

  /** @param {import("../viewer/viewer.js").Viewer} viewer @param {import("./adviser.js").Adviser} adviser */
  constructor(viewer, adviser) {
    this.viewer = viewer;
    this.adviser = adviser;
    adviser.addEventListener("advice", () => {
      if (!adviser.advice) [this.#visited, this.#shown] = [[], null];
      this.#markStrip();
    });
    viewer.on("changed", () => this.#markStrip());
    viewer.addOverlay((context, pane) => this.#draw(context, pane));
    const label = "Go to the most doubtful place";
    viewer.addCommand({ id: "assist-next", label, key: "g", group: "AI help", run: () => this.next() });
  }

  /** Whether its middle is still unconfirmed. @param {Place} place */
  #isOpen(place) {
    const { marks, geometry } = this.viewer;
    const [index, row, column] = geometry.voxelAt(centreOf(place));
    return marks.slice(this.adviser.layer, index)[row * marks.shape[2] + column] < CONFIRMED;
  }

  /** @param {Place} place */
  #wasVisited(place) {
    const near = (/** @type {Place} */ other) => this.viewer.geometry.distanceMm(centreOf(place), centreOf(other)) < SAME_PLACE_MM;
    return this.#visited.some((other) => other.index === place.index && near(other));
  }

  next() {
    const { viewer, adviser } = this;
    if (!adviser.advice) return toast(adviser.withheld || adviser.status?.learning_off || "Still looking at the scan.");
    const place = adviser.advice.places.find((each) => this.#isOpen(each) && !this.#wasVisited(each));
    if (!place) {
      this.#visited = [];
      return toast("No doubtful places are left. Skim the other slices and finish.");
    }
    this.#visited.push((this.#shown = place));
    viewer.jumpTo(centreOf(place), place);
  }

  #markStrip() {
    const doubt = [...(this.adviser.advice?.doubt ?? []).entries()];
    this.viewer.markStrip("doubtful", new Map(doubt.filter(([index, weight]) => weight > 0.1 && !this.viewer.marks.isConfirmed(index, [this.adviser.layer]))));
  }

  /** @param {CanvasRenderingContext2D} context @param {import("../viewer/pane.js").Pane} pane */
  #draw(context, pane) {
    if (!this.#shown || pane.plane.axis !== 0) return;
    const { index, row, column, rows, columns } = this.#shown;
    if (!pane.shows([index, row, column]) || !this.#isOpen(this.#shown)) return;
    const [top, left] = [row - (rows - 1) / 2, column - (columns - 1) / 2];
    frameBox(context, pane, { top, left, bottom: top + rows, right: left + columns });
  }
}
