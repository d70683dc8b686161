/** Several curves on shared axes, with a legend. */

import { el, swatch } from "../lib/dom.js";
import { axisUpTo, Plot } from "./plot.js";
import { polyline, svgButton } from "./shapes.js";

// Okabe and Ito's colours, which stay distinct under the common colour blindnesses.
const COLORS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00"];

/**
 * @param {HTMLElement} container
 * @param {{ across: string, up: string, curves: { name: string, points: number[][], open: () => unknown }[] }} chart
 */
export function drawCurves(container, { across, up, curves }) {
  const largest = (/** @type {number} */ axis) => Math.max(...curves.flatMap(({ points }) => points.map((point) => point[axis])));
  const plot = new Plot(container, axisUpTo(across, largest(0)), axisUpTo(up, largest(1)));
  const legend = el("div", { className: "legend" });
  curves.forEach(({ name, points, open }, position) => {
    const [pixels, color] = [plot.pixels(points), COLORS[position % COLORS.length]];
    const curve = svgButton({ className: "curve", description: name, open }, polyline(pixels, "target"), polyline(pixels, "line"));
    curve.style.color = color;
    plot.element.append(curve);
    legend.append(el("span", {}, swatch(color), name));
  });
  container.append(legend);
}
