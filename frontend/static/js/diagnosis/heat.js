/** Heat maps, drawn over their slices. */

import { el } from "../lib/dom.js";
import { coverSlice } from "../viewer/overlays.js";

/** @typedef {{index: number, probabilities: number[], method: string, heat: number[][]}} HeatMap */

/** Clear where there is no evidence, then through red to yellow. @param {number[][]} heat */
function painted(heat) {
  const canvas = el("canvas", { width: heat[0].length, height: heat.length });
  const colours = heat.flat().flatMap((value) => [255, (value * value) / 280, 0, 0.65 * value]);
  canvas.getContext("2d")?.putImageData(new ImageData(Uint8ClampedArray.from(colours), canvas.width), 0, 0);
  return canvas;
}

export class HeatOverlay {
  /** @type {Map<number, HeatMap & {picture: HTMLCanvasElement}>} */
  maps = new Map();

  /** @param {import("../viewer/viewer.js").Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    this.box = el("input", { type: "checkbox", checked: true, onchange: () => viewer.redraw() });
    this.toggle = el("label", {}, this.box, " Show the heat map");
    viewer.addOverlay((context, pane) => this.#draw(context, pane));
  }

  /** @param {HeatMap[]} maps */
  show(maps) {
    if (maps.length > this.maps.size) this.box.checked = true;
    this.maps = new Map(maps.map((map) => [map.index, { ...map, picture: painted(map.heat) }]));
    this.viewer.redraw();
  }

  /** @param {CanvasRenderingContext2D} context @param {import("../viewer/pane.js").Pane} pane */
  #draw(context, pane) {
    const map = this.box.checked && pane.plane.axis === 0 && this.maps.get(pane.index);
    if (map) coverSlice(context, pane, map.picture);
  }
}
