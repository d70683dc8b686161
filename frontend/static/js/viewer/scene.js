/** What is on screen: the scan, its masks, the panes and the reader's place in them. */

import { byId } from "../lib/dom.js";
import { asRuns, changesAny, differenceOf } from "./core/difference.js";
import { Geometry } from "./core/geometry.js";
import { Marks, UNSURE } from "./core/marks.js";
import { LUNG, openingWindow } from "./core/windows.js";
import { Painter } from "./painter.js";
import { Pane } from "./pane.js";
import { Sequence } from "./sequence.js";
import { DEFAULTS } from "./settings.js";

/** @typedef {import("./types.js").Point} Point */
/** @typedef {import("./core/difference.js").AnySlice} AnySlice */

const UNSURE_LABEL = { value: UNSURE, name: "Unsure", color: "#b9a8ff" };
// Reformats take in arriving slices this often, and leave the frames between to the reader.
const CATCH_UP_MS = 250;
// A zoom to a small lesion still shows this much, so that the reader can tell where in the body it is.
const MIN_VIEW_MM = 140;
// The page has this many panes for the stored slices.
const MOST_SIDE_BY_SIDE = 6;

export class Scene {
  /** @type {Record<string, ((detail: any) => void)[]>} */
  #listeners = {};
  /** The rows of each pane that the next frame must draw. @type {Map<Pane, number[]>} */
  #stale = new Map();
  #catchingUp = false;
  #othersWaited = false;
  /** @type {Pane | null} */
  #maximised = null;
  sideBySide = false;
  /** @type {import("./types.js").Overlay[]} */
  overlays = [];
  /**
   * Other labels to show the difference from, by layer and slice.
   * @type {Record<string, Map<number, import("./core/runs.js").Runs>> | null}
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
    const preset = openingWindow(this.layers, this.scan.project);
    this.sequences = scan.sequences.map((_, number) => new Sequence(scan, number, preset, (from, to) => this.#arrived(from, to)));
    /** The open one: it is windowed, limits the tools, and is shown unless all are. */
    this.sequence = this.sequences[0];
    /** @type {import("./settings.js").Settings} */
    this.settings = { ...DEFAULTS, ...this.sequence.settings };
    /** The stored slices, the two reformats, and then the stored slices again for sequences side by side. @type {Pane[]} */
    this.panes = [0, 1, 2].map((axis) => new Pane(this, axis, axis));
    while (this.panes.length - 2 < Math.min(this.sequences.length, MOST_SIDE_BY_SIDE)) {
      this.panes.push(new Pane(this, this.panes.length, 0, this.panes[0].view));
    }
    // Through the right lung, not the spine.
    if (preset === LUNG && this.panes[2].plane.name === "Sagittal") this.cursor[2] = Math.floor(scan.shape[2] / 3);
    this.painters = this.panes.map((pane) => new Painter(pane));
    /** The pane that keys act on. */
    this.activePane = this.panes[0];
    for (const pane of this.panes) new ResizeObserver(() => this.#measure(pane)).observe(pane.element);
  }

  get voxels() {
    return this.sequence.voxels;
  }

  /** Whether the reader's slice is there in every sequence that is shown. */
  get sliceHasArrived() {
    return this.panes.every(({ visible, sequence }) => !visible || sequence.voxels.has(this.cursor[0]));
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

  /** These panes, and those beside them that show the same cut. @param {Pane[]} panes */
  #withTwins(panes) {
    return this.panes.filter((pane) => panes.some(({ plane }) => plane.axis === pane.plane.axis));
  }

  /** @param {Pane[]} [panes] @param {number[]} [rows] The first and after-last row of the picture that changed. */
  redraw(panes = this.panes, [top, bottom] = [0, Infinity]) {
    if (this.#stale.size === 0) requestAnimationFrame(() => this.#drawFrame());
    for (const pane of this.#withTwins(panes)) {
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
    const active = this.#withTwins([this.activePane]);
    const othersWait = !this.#othersWaited && this.#stale.size > active.length && this.#stale.has(this.activePane);
    this.#othersWaited = othersWait;
    if (othersWait) requestAnimationFrame(() => this.#drawFrame());
    this.drawNow(othersWait ? active : this.panes);
  }

  /** @param {Pane[]} [panes] */
  drawNow(panes = this.panes) {
    const stale = [...this.#stale].filter(([pane]) => panes.includes(pane));
    for (const pane of panes) this.#stale.delete(pane);
    if (this.sequences.every(({ voxels }) => voxels.version === 0)) return; // The first image must not wait for black ones.
    for (const [pane, rows] of stale.filter(([{ visible }]) => visible)) {
      this.painters[this.panes.indexOf(pane)].draw(rows);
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
    this.sequence.set(changes);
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
    const moved = this.panes.filter(({ plane: { axis } }) => after[axis] !== before[axis]);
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
    for (const pane of this.panes.slice(0, 3)) {
      pane.centreOn(point, pane === main ? extentMm?.map((mm) => Math.max(mm * 1.5, MIN_VIEW_MM)) : undefined);
    }
  }

  get arrangement() {
    if (this.sideBySide && !this.#maximised) return "sequences";
    return this.#maximised || this.scan.shape[0] === 1 ? "single" : "planes";
  }

  /** Give one pane all the room, or with null share it again. @param {Pane | null} pane */
  maximise(pane) {
    this.#maximised = pane && this.panes[pane.plane.axis];
    this.open(pane?.sequence ?? this.sequence);
  }

  /** The stored slices of the sequences take the place of the reformats. @param {boolean} wanted */
  showSideBySide(wanted) {
    if (this.edit) return;
    this.sideBySide = wanted && this.sequences.length > 1;
    this.maximise(null);
  }

  /** A stroke keeps the sequence that it began in, whose limits it follows. @param {Sequence} sequence */
  open(sequence) {
    if (!this.edit) this.sequence = sequence;
    Object.assign(this.settings, this.sequence.settings);
    this.#arrange();
    for (const name of ["sequence", "settings", "arranged"]) this.emit(name);
  }

  #arrange() {
    const { arrangement, panes, sequences, sequence } = this;
    const beside = this.#withTwins([panes[0]]);
    const shown = { planes: panes.slice(0, 3), single: [this.#maximised ?? panes[0]], sequences: beside }[arrangement];
    // Of more sequences than panes, the group with the open one is shown.
    const first = Math.min(sequence.number - (sequence.number % beside.length), sequences.length - beside.length);
    if (arrangement === "sequences") beside.forEach((pane, place) => (pane.sequence = sequences[first + place]));
    else for (const pane of panes.slice(0, 3)) pane.sequence = sequence;
    Object.assign(byId("stage").dataset, { arrangement, panes: shown.length });
    for (const pane of panes) pane.element.hidden = !shown.includes(pane);
    if (!shown.includes(this.activePane)) [this.activePane] = shown;
    for (const pane of panes) this.#measure(pane);
  }

  /** Show how these slices differ from the masks, or with null stop. @param {AnySlice[] | null} slices */
  compare(slices) {
    const comparison = this.byLayer(() => new Map());
    for (const slice of slices ?? []) comparison[slice.layer].set(slice.index, asRuns(slice));
    const different = (slices ?? []).filter(({ layer, index }) =>
      changesAny(differenceOf(this.marks.states[layer][index].runs, comparison[layer].get(index))),
    );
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
