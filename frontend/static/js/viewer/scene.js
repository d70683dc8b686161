/** What is on screen: the scan, its masks, the three panes and the reader's place in them. */

import { byId } from "../lib/dom.js";
import { Geometry } from "./core/geometry.js";
import { Marks, UNSURE } from "./core/marks.js";
import { greyTable, labelsDiffer } from "./core/shading.js";
import { Painter } from "./painter.js";
import { Pane } from "./pane.js";
import { DEFAULTS } from "./settings.js";
import { Voxels } from "./voxels.js";

/** @typedef {import("./types.js").Point} Point */
/** @typedef {import("./core/marks.js").MaskSlice} MaskSlice */

const UNSURE_LABEL = { value: UNSURE, name: "Unsure", color: "#b9a8ff" };
// Reformats take in arriving slices this often, and leave the frames between to the reader.
const CATCH_UP_MS = 250;
// A zoom to a small lesion still shows this much, so that the reader can tell where in the body it is.
const MIN_VIEW_MM = 140;

export class Scene {
  /** @type {Record<string, ((detail: any) => void)[]>} */
  #listeners = {};
  /** The rows of each pane that the next frame must draw. @type {Map<Pane, number[]>} */
  #stale = new Map();
  #catchingUp = false;
  #othersWaited = false;
  settings = { ...DEFAULTS };
  greys = greyTable(DEFAULTS.level, DEFAULTS.width);
  /** @type {import("./types.js").Overlay[]} */
  overlays = [];
  /**
   * Other labels to show the difference from, by layer and slice.
   * @type {Record<string, Map<number, Uint8Array>> | null}
   */
  comparison = null;
  /** The stroke being drawn. @type {import("./core/edit.js").Edit | null} */
  edit = null;
  /** @type {Record<string, Map<number, number>>} */
  stripMarks = {};

  /** @param {import("./types.js").Scan} scan @param {number} slice */
  constructor(scan, slice) {
    this.scan = scan;
    this.geometry = new Geometry(scan.shape, scan.grid);
    /** @type {import("./types.js").ShownLayer[]} */
    this.layers = scan.project.layers.map((layer, _, all) => ({
      ...layer,
      labels: [...layer.labels, UNSURE_LABEL],
      main: !layer.auxiliary || all.every(({ auxiliary }) => auxiliary),
    }));
    this.marks = new Marks(
      scan.shape,
      this.layers.map(({ name }) => name),
    );
    this.hidden = this.byLayer(() => new Set(/** @type {number[]} */ ([])));
    const first = this.layers.find(({ main }) => main) ?? this.layers[0];
    this.pen = { layer: first.name, value: first.labels[0].value };
    /** @type {Point} */
    this.cursor = [slice, scan.shape[1] >> 1, scan.shape[2] >> 1];
    this.voxels = new Voxels(scan, (from, to) => this.#arrived(from, to));
    /** @type {Pane[]} */
    this.panes = [0, 1, 2].map((axis) => new Pane(this, axis));
    this.painters = this.panes.map((pane) => new Painter(pane));
    /** The pane that keys act on. */
    this.activePane = this.panes[0];
    for (const pane of this.panes) new ResizeObserver(() => this.#measure(pane)).observe(pane.element);
  }

  /** @template Value @param {() => Value} make */
  byLayer(make) {
    return Object.fromEntries(this.layers.map(({ name }) => [name, make()]));
  }

  /** @param {string} names Of events, separated by spaces. @param {(detail: any) => void} listener */
  on(names, listener) {
    for (const name of names.split(" ")) (this.#listeners[name] ??= []).push(listener);
  }

  /** @param {string} name @param {unknown} [detail] */
  emit(name, detail) {
    for (const listener of this.#listeners[name] ?? []) {
      try {
        listener(detail);
      } catch (error) {
        reportError(error); // A fault in one panel must not keep an edit from being saved.
      }
    }
  }

  /** @param {Pane} pane */
  #measure(pane) {
    const { width, height } = pane.element.getBoundingClientRect();
    pane.size = [width, height];
    this.redraw([pane]);
  }

  /** @param {Pane[]} [panes] @param {number[]} [rows] The first and after-last row of the picture that changed. */
  redraw(panes = this.panes, [top, bottom] = [0, Infinity]) {
    if (this.#stale.size === 0) requestAnimationFrame(() => this.#drawFrame());
    for (const pane of panes) {
      const [staleTop, staleBottom] = this.#stale.get(pane) ?? [top, bottom];
      this.#stale.set(pane, [Math.min(top, staleTop), Math.max(bottom, staleBottom)]);
    }
  }

  #redrawSoon() {
    if (this.#catchingUp) return;
    this.#catchingUp = true;
    setTimeout(() => {
      this.#catchingUp = false;
      if (!this.edit) this.redraw();
    }, CATCH_UP_MS);
  }

  /** The pane that the reader works in gets a frame to itself, and the others follow in the next. */
  #drawFrame() {
    const othersWait = !this.#othersWaited && this.#stale.size > 1 && this.#stale.has(this.activePane);
    this.#othersWaited = othersWait;
    if (othersWait) requestAnimationFrame(() => this.#drawFrame());
    this.drawNow(othersWait ? [this.activePane] : this.panes);
  }

  /** @param {Pane[]} [panes] */
  drawNow(panes = this.panes) {
    const stale = [...this.#stale].filter(([pane]) => panes.includes(pane));
    for (const pane of panes) this.#stale.delete(pane);
    for (const [pane, rows] of stale.filter(([{ visible }]) => visible && this.voxels.loaded > 0)) {
      this.painters[pane.plane.axis].draw(rows);
      this.emit("drawn", pane);
    }
  }

  /** These slices' voxels have come from the server. @param {number} first @param {number} last */
  #arrived(first, last) {
    if (first <= this.cursor[0] && this.cursor[0] <= last) this.redraw([this.panes[0]]);
    this.#redrawSoon();
  }

  /** @param {Partial<import("./settings.js").Settings>} changes */
  set(changes) {
    Object.assign(this.settings, changes);
    if ("level" in changes || "width" in changes) this.greys = greyTable(this.settings.level, this.settings.width);
    this.emit("settings");
    this.redraw();
  }

  /** @param {string} layer @param {number} value */
  choose(layer, value) {
    this.pen = { layer, value };
    this.hidden[layer].delete(value);
    this.emit("pen");
    this.redraw();
  }

  /** Move the crosshair. @param {Point} point */
  moveTo(point) {
    const before = this.cursor;
    const after = this.geometry.voxelAt(point);
    const moved = this.panes.filter((_, axis) => after[axis] !== before[axis]);
    if (this.edit || moved.length === 0) return;
    this.cursor = after;
    this.redraw(moved);
    this.emit("moved");
  }

  /** @param {number} index @param {Pane} [pane] */
  goTo(index, pane = this.panes[0]) {
    this.moveTo(/** @type {Point} */ (this.cursor.with(pane.plane.axis, index)));
  }

  /**
   * Go to a point and bring it into view, zoomed on a box of `size` if given.
   * @param {Point} point @param {{rows: number, columns: number}} [size]
   */
  jumpTo(point, size) {
    const [main] = this.panes;
    if (!main.visible) this.maximise(null);
    this.moveTo(point);
    const extentMm = size && [size.columns * main.plane.uMm, size.rows * main.plane.vMm];
    for (const pane of this.panes) {
      pane.centreOn(point, pane === main ? extentMm?.map((mm) => Math.max(mm * 1.5, MIN_VIEW_MM)) : undefined);
    }
  }

  /** Give one pane all the room, or with null share it again. @param {Pane | null} pane */
  maximise(pane) {
    byId("stage").dataset.maximised = String(pane?.plane.axis ?? "");
    for (const each of this.panes) this.#measure(each);
  }

  /** Show how these slices differ from the masks, or with null stop. @param {MaskSlice[] | null} slices */
  compare(slices) {
    const comparison = this.byLayer(() => new Map());
    const different = (slices ?? []).filter(({ layer, index, labels }) =>
      labelsDiffer(this.marks.slice(layer, index), labels),
    );
    for (const { layer, index, labels } of slices ?? []) comparison[layer].set(index, labels);
    this.comparison = slices && comparison;
    this.markStrip("different", new Map(different.map(({ index }) => [index, 1])));
    this.set({ masksShown: true });
  }

  /**
   * @param {string} kind "doubtful", "pins" or "different".
   * @param {Map<number, number>} weights From 0 to 1, by slice.
   */
  markStrip(kind, weights) {
    this.stripMarks[kind] = weights;
    this.emit("strip");
  }

  /** @param {import("./types.js").Overlay} overlay */
  addOverlay(overlay) {
    this.overlays.push(overlay);
  }
}
