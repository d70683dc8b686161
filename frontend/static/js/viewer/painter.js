/** Drawing a pane on a plain canvas: the image and fills at the scan's resolution, the outlines at the screen's. */

import { LEFT, RIGHT, TOP, edgesOf, runsOf } from "./core/outline.js";
import { DIFFERENCES, keepDifference, maximumIntensity, shade, tint } from "./core/shading.js";

const MARGIN_ROWS = 4;
const DIFFERENCE_OPACITY = 0.4;
const BORDER_COLOUR = "#10151b";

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
    this.pixels = new Int32Array(this.imageData.data.buffer);
    this.spare = new Int16Array(width * height);
  }

  /**
   * @param {number[]} changed The first and after-last row that changed. A brush changes few, and only those are drawn.
   */
  draw(changed) {
    const { screen, pane, scene } = this;
    const { width, height, turned } = pane.plane;
    const [across, down] = pane.size.map((pixels) => Math.round(pixels * devicePixelRatio));
    const resized = screen.canvas.width !== across || screen.canvas.height !== down;
    if (resized) Object.assign(screen.canvas, { width: across, height: down });
    /** @param {number} by */
    const widened = (by) => (resized ? [0, height] : [Math.max(changed[0] - by, 0), Math.min(changed[1] + by, height)]);
    // Smoothing and outlines reach into neighbouring rows, and those rows' own outlines depend on the next ones.
    const [shown, rows] = [widened(MARGIN_ROWS), widened(2 * MARGIN_ROWS)];
    shade(this.#rowsOf(this.pixels, rows), this.#rowsOf(this.#values(), rows), pane.sequence.greys);
    const outlines = scene.settings.masksShown ? scene.layers.flatMap((layer) => this.#addLayer(layer, rows)) : [];
    // Outlined too, and last, since a change of one voxel would otherwise lie under the label's own outline.
    if (scene.settings.masksShown) outlines.push(...scene.layers.flatMap(({ name }) => this.#addDifference(name, rows)));
    this.picture.putImageData(this.imageData, 0, 0, 0, rows[0], width, rows[1] - rows[0]);
    const frame = this.#frame();
    const [longest, partly] = [Math.max(across, down), shown[1] - shown[0] < height];
    screen.save();
    if (turned) screen.setTransform(0, 1, 1, 0, 0, 0);
    if (partly)
      this.#clipTo(
        shown.map((v) => Math.round(frame.tops[v])),
        longest,
      );
    screen.fillStyle = "#000";
    screen.fillRect(0, 0, longest, longest);
    this.#drawPicture(frame);
    // Without its fill, a light outline needs a dark border to show against bright tissue, as the lungs' does.
    for (const { edges } of outlines.filter(({ filled }) => !filled)) this.#drawEdges(frame, BORDER_COLOUR, edges, 1);
    for (const { colour, edges } of outlines) this.#drawEdges(frame, colour, edges, 0);
    for (const overlay of scene.overlays) {
      screen.save();
      screen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      overlay(screen, pane);
      screen.restore();
    }
    screen.restore();
  }

  /** @template {Int32Array | Int16Array | Uint8Array} Values @param {Values} picture @param {number[]} rows */
  #rowsOf(picture, [top, bottom]) {
    const { width } = this.pane.plane;
    return /** @type {Values} */ (picture.subarray(top * width, bottom * width));
  }

  /** @param {number[]} band Its top and bottom, in device pixels. @param {number} width */
  #clipTo([top, bottom], width) {
    this.screen.beginPath();
    this.screen.rect(0, top, width, bottom - top);
    this.screen.clip();
  }

  /** Gathering a reformat or a slab is slow, so it is kept while only the masks or the window change. */
  #values() {
    const { plane, index, sequence } = this.pane;
    const [{ voxels }, { settings }] = [sequence, this.scene];
    const key = `${sequence.number} ${voxels.version} ${index} ${settings.slabMm}`;
    if (this.#image?.key !== key) {
      const values = settings.slabMm
        ? maximumIntensity(plane, voxels.slice, plane.within(index, settings.slabMm / 2))
        : plane.cut(voxels.slice, index, this.spare);
      this.#image = { key, values };
    }
    return this.#image.values;
  }

  /**
   * Tint the rows with a layer, and return its outlines.
   * @param {import("./types.js").ShownLayer} layer @param {number[]} rows
   */
  #addLayer({ name, labels, main }, rows) {
    const { plane, index } = this.pane;
    const { marks, settings, comparison, pen, hidden } = this.scene;
    const cut = marks.cut(name, plane, index);
    // A filled organ would veil the findings in it, so it is filled only while it is being edited.
    const filled = settings.filled && !comparison && (main || pen.layer === name);
    const byLabel = runsOf(cut, plane.width, rows);
    const shown = labels.filter(({ value }) => !hidden[name].has(value));
    return shown.map(({ value, color }) => {
      const runs = byLabel.get(value) ?? [];
      if (filled) tint(this.pixels, plane.width, runs, color, settings.opacity);
      return { colour: color, filled, edges: edgesOf(runs) };
    });
  }

  /** The same for what a preview or a comparison would change in it. @param {string} layer @param {number[]} rows */
  #addDifference(layer, rows) {
    const { plane, index } = this.pane;
    const { marks, comparison } = this.scene;
    if (!comparison?.[layer].size) return [];
    const cut = marks.cut(layer, plane, index);
    const other = cut.slice();
    for (const [slice, runs] of comparison[layer]) runs.readInto(other, plane, index, slice);
    keepDifference(this.#rowsOf(cut, rows), this.#rowsOf(other, rows));
    const byKind = runsOf(other, plane.width, rows);
    return DIFFERENCES.map(({ value, color }) => {
      const runs = byKind.get(value) ?? [];
      tint(this.pixels, plane.width, runs, color, DIFFERENCE_OPACITY);
      return { colour: color, filled: true, edges: edgesOf(runs) };
    });
  }

  /** In device pixels along u and v: a voxel's width, where each row starts, and the edges between rows. */
  #frame() {
    const { plane, centreMm, size } = this.pane;
    const scale = this.pane.scale * devicePixelRatio;
    const [x, y] = this.pane
      .turn(size)
      .map((pixels, along) => (pixels * devicePixelRatio) / 2 - centreMm[along] * scale);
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

  /**
   * Edges lie just inside their voxels, so that both show where two labels touch.
   * @param {Frame} frame @param {string} colour @param {number[]} edges @param {number} linesOut 1 puts them just outside.
   */
  #drawEdges({ step, lefts, tops }, colour, edges, linesOut) {
    const { screen } = this;
    const line = Math.max(Math.round(devicePixelRatio), 1);
    const out = linesOut * line;
    screen.fillStyle = colour;
    for (let at = 0; at < edges.length; at += 4) {
      const side = edges[at];
      const v = edges[at + 1];
      const left = Math.round(lefts[v] + edges[at + 2] * step);
      const right = Math.round(lefts[v] + edges[at + 3] * step);
      const top = Math.round(tops[v]);
      const bottom = Math.round(tops[v + 1]);
      if (side === LEFT || side === RIGHT)
        screen.fillRect(side === LEFT ? left - out : right - line + out, top, line, bottom - top);
      else screen.fillRect(left, side === TOP ? top - out : bottom - line + out, right - left, line);
    }
  }
}
