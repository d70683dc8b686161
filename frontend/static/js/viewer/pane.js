/** One view: which part of its plane is on screen, and where. */

import { byId } from "../lib/dom.js";
import { clamp } from "./core/geometry.js";
import { Plane } from "./core/plane.js";

/** @typedef {import("./types.js").Point} Point */

const [MIN_ZOOM, MAX_ZOOM] = [0.5, 40];

export class Pane {
  /** Its size in CSS pixels; 0 while it is hidden. */
  size = [0, 0];

  /**
   * @param {import("./scene.js").Scene} scene @param {number} number @param {number} axis
   * @param {{zoom: number, centreMm: number[]}} [view] Another pane's, with which this one pans and zooms.
   */
  constructor(scene, number, axis, view) {
    this.scene = scene;
    this.sequence = scene.sequence;
    this.plane = new Plane(scene.geometry, axis);
    this.element = byId(`pane-${number}`);
    this.boundsMm = this.plane.boundsMm();
    this.view = view ?? { zoom: 1, centreMm: this.#middleMm() };
  }

  /** 1 fits the picture. */
  get zoom() {
    return this.view.zoom;
  }

  get centreMm() {
    return this.view.centreMm;
  }

  get index() {
    return this.scene.cursor[this.plane.axis];
  }

  get visible() {
    return this.size[0] > 0 && this.size[1] > 0;
  }

  /** From the plane's (u, v) order to the screen's (x, y), and back. @param {number[]} pair */
  turn([first, second]) {
    return this.plane.turned ? [second, first] : [first, second];
  }

  /** CSS pixels per millimetre. */
  get scale() {
    const [first, last] = this.boundsMm;
    return this.zoom * this.#scaleFor([last[0] - first[0], last[1] - first[1]]);
  }

  /** @param {number[]} extentMm */
  #scaleFor(extentMm) {
    return Math.min(...this.turn(this.size).map((pixels, along) => pixels / extentMm[along]));
  }

  #middleMm() {
    const [first, last] = this.boundsMm;
    return [(first[0] + last[0]) / 2, (first[1] + last[1]) / 2];
  }

  /** @param {Point} point */
  toScreen(point) {
    const { scale } = this;
    const fromCentre = this.plane.place(point).map((mm, along) => (mm - this.centreMm[along]) * scale);
    return this.turn(fromCentre).map((pixels, along) => pixels + this.size[along] / 2);
  }

  /** @param {number[]} position In CSS pixels from the pane's corner. */
  pointAt(position) {
    const fromCentre = this.turn(position.map((pixels, along) => (pixels - this.size[along] / 2) / this.scale));
    return this.plane.pointAt([fromCentre[0] + this.centreMm[0], fromCentre[1] + this.centreMm[1]], this.index);
  }

  /** Whether the point lies in the cut that the pane is at. @param {Point} point */
  shows(point) {
    return Math.round(point[this.plane.axis]) === this.index;
  }

  /** The voxels of a stored slice that are on screen. @returns {import("./core/seen.js").Box} */
  shownBox() {
    const [[, top, left], [, bottom, right]] = [this.pointAt([0, 0]), this.pointAt(this.size)];
    const { width, height } = this.plane;
    return {
      top: clamp(Math.ceil(top), 0, height),
      left: clamp(Math.ceil(left), 0, width),
      bottom: clamp(Math.ceil(bottom), 0, height),
      right: clamp(Math.ceil(right), 0, width),
    };
  }

  /** @param {number} zoom @param {number[]} centreMm */
  #look(zoom, centreMm) {
    const [first, last] = this.boundsMm;
    this.view.zoom = clamp(zoom, MIN_ZOOM, MAX_ZOOM);
    this.view.centreMm = centreMm.map((mm, along) => clamp(mm, first[along], last[along]));
    this.scene.redraw([this]);
  }

  fit() {
    this.#look(1, this.#middleMm());
  }

  /**
   * Centre a point, and fill the pane with `extentMm` around it if given.
   * @param {Point} point @param {number[]} [extentMm]
   */
  centreOn(point, extentMm) {
    const zoom =
      extentMm && this.visible ? Math.max((this.zoom * this.#scaleFor(extentMm)) / this.scale, 1) : this.zoom;
    this.#look(zoom, zoom > 1 ? this.plane.place(point) : this.#middleMm());
  }

  /** @param {number[]} pixels */
  panBy(pixels) {
    const moved = this.turn(pixels);
    this.#look(
      this.zoom,
      [0, 1].map((along) => this.centreMm[along] - moved[along] / this.scale),
    );
  }

  /** What is at `position` stays there. @param {number} factor @param {number[]} position */
  zoomBy(factor, position) {
    const zoom = clamp(this.zoom * factor, MIN_ZOOM, MAX_ZOOM);
    const anchor = this.plane.place(this.pointAt(position));
    this.#look(
      zoom,
      anchor.map((mm, along) => mm + ((this.centreMm[along] - mm) * this.zoom) / zoom),
    );
  }
}
