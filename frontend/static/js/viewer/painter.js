/** Drawing a pane on a plain canvas: the image and fills at the scan's resolution, the outlines at the screen's. */

import { LUNGS } from "./core/marks.js";
import { LEFT, RIGHT, TOP, outlines } from "./core/outline.js";
import { maximumIntensity, pixelOf, shade, tint, tintDifference } from "./core/shading.js";

/** @param {HTMLCanvasElement} canvas */
const contextOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));

export class Painter {
  /** @type {{key: string, values: Int16Array} | null} */
  #image = null;

  /** @param {import("./pane.js").Pane} pane */
  constructor(pane) {
    const { width, height } = pane.plane;
    this.pane = pane;
    this.scene = pane.scene;
    this.screen = contextOf(/** @type {HTMLCanvasElement} */ (pane.element.querySelector("canvas")));
    this.picture = contextOf(Object.assign(document.createElement("canvas"), { width, height }));
    this.imageData = new ImageData(width, height);
    this.pixels = new Uint32Array(this.imageData.data.buffer);
    this.spare = { values: new Int16Array(width * height), marks: [0, 1].map(() => new Uint8Array(width * height)) };
  }

  draw() {
    const { screen, pane, scene } = this;
    const [width, height] = pane.size.map((pixels) => Math.round(pixels * devicePixelRatio));
    if (screen.canvas.width !== width || screen.canvas.height !== height) Object.assign(screen.canvas, { width, height });
    shade(this.pixels, this.#values(), scene.greys);
    const edges = scene.settings.masksShown ? scene.layers.flatMap((layer) => this.#addLayer(layer)) : [];
    this.picture.putImageData(this.imageData, 0, 0);
    screen.resetTransform();
    screen.fillStyle = "#000";
    screen.fillRect(0, 0, width, height);
    if (pane.plane.turned) screen.setTransform(0, 1, 1, 0, 0, 0);
    const frame = this.#frame();
    this.#drawPicture(frame);
    for (const { colour, found } of edges) this.#drawEdges(frame, colour, found);
    screen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    for (const overlay of scene.overlays) {
      screen.save();
      overlay(screen, pane);
      screen.restore();
    }
  }

  /** Gathering a reformat or a slab is slow, so it is kept while only the masks or the window change. */
  #values() {
    const { plane, index } = this.pane;
    const { voxels, settings } = this.scene;
    const key = `${index} ${settings.slabMm} ${voxels.loaded}`;
    if (this.#image?.key !== key) {
      const values = settings.slabMm
        ? maximumIntensity(plane, voxels.slice, plane.within(index, settings.slabMm / 2))
        : plane.cut(voxels.slice, index, this.spare.values);
      this.#image = { key, values };
    }
    return this.#image.values;
  }

  /** Tint the pixels with a layer, and return its outlines. @param {import("./types.js").Layer} layer */
  #addLayer({ name, labels }) {
    const { plane, index } = this.pane;
    const { marks, settings, comparison, pen, hidden } = this.scene;
    if (plane.axis === 0 && marks.counts(name, index).size === 0 && !comparison && !this.scene.edit) return [];
    const shown = labels.filter(({ value }) => !hidden[name].has(value));
    const cut = plane.cut((slice) => marks.slice(name, slice), index, this.spare.marks[0]);
    if (comparison) {
      const other = (/** @type {number} */ slice) => comparison[name].get(slice) ?? marks.slice(name, slice);
      tintDifference(this.pixels, cut, plane.cut(other, index, this.spare.marks[1]));
    } else if (settings.filled && (name !== LUNGS || pen.layer === LUNGS)) {
      // Filled lungs would veil the lesions in them, so they are filled only while they are being edited.
      const colours = new Uint32Array(128);
      for (const { value, color } of shown) colours[value] = pixelOf(color);
      tint(this.pixels, cut, colours, settings.opacity);
    }
    const byLabel = outlines(cut, plane.width);
    return shown.map(({ value, color }) => ({ colour: color, found: byLabel.get(value) ?? [] }));
  }

  /** In device pixels along u and v: a voxel's width, where each row starts, and the edges between rows. */
  #frame() {
    const { plane, centreMm, size } = this.pane;
    const scale = this.pane.scale * devicePixelRatio;
    const [x, y] = this.pane.turn(size).map((pixels, along) => (pixels * devicePixelRatio) / 2 - centreMm[along] * scale);
    return {
      step: plane.uMm * scale,
      lefts: Array.from({ length: plane.height }, (_, v) => x + (plane.shiftMm(v) - plane.uMm / 2) * scale),
      tops: Array.from({ length: plane.height + 1 }, (_, v) => y + plane.yMm(v - 0.5) * scale),
    };
  }

  /** @typedef {{step: number, lefts: number[], tops: number[]}} Frame */

  /** @param {Frame} frame */
  #drawPicture({ step, lefts, tops }) {
    const { width, height, axis, geometry } = this.pane.plane;
    const { canvas } = this.picture;
    if (axis === 0 || geometry.isRegular) {
      this.screen.drawImage(canvas, lefts[0], tops[0], width * step, tops[height] - tops[0]);
      return;
    }
    for (let v = 0; v < height; v++) {
      const [top, bottom] = [Math.round(tops[v]), Math.round(tops[v + 1])];
      this.screen.drawImage(canvas, 0, v, width, 1, lefts[v], top, width * step, bottom - top);
    }
  }

  /** Edges lie just inside their voxels, so that both show where two labels touch. @param {Frame} frame @param {string} colour @param {number[]} edges */
  #drawEdges({ step, lefts, tops }, colour, edges) {
    const { screen } = this;
    const line = Math.max(Math.round(devicePixelRatio), 1);
    screen.fillStyle = colour;
    for (let at = 0; at < edges.length; at += 4) {
      const side = edges[at];
      const v = edges[at + 1];
      const left = Math.round(lefts[v] + edges[at + 2] * step);
      const right = Math.round(lefts[v] + edges[at + 3] * step);
      const top = Math.round(tops[v]);
      const bottom = Math.round(tops[v + 1]);
      if (side === LEFT || side === RIGHT) screen.fillRect(side === LEFT ? left : right - line, top, line, bottom - top);
      else screen.fillRect(left, side === TOP ? top : bottom - line, right - left, line);
    }
  }
}
