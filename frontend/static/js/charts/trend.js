/** Means with their standard deviations, across proposers. */

import { svg } from "../lib/svg.js";
import { axisUpTo, Plot } from "./plot.js";
import { polyline, svgButton } from "./shapes.js";

const ROOM_FOR_A_LABEL_PX = 44;

/**
 * @typedef {object} Point
 * @property {number} at The position of its proposer.
 * @property {number} mean
 * @property {number | null} sd
 * @property {string} text Written beside the point where there is room.
 * @property {string} description
 * @property {boolean} [hollow]
 * @property {() => unknown} open
 */

/** @param {Plot} plot @param {Point} point @param {boolean} labelled */
function pointShape(plot, { at, mean, sd, text, description, hollow, open }, labelled) {
  const [x, y, low, high] = [plot.x(at), plot.y(mean), plot.y(mean - (sd ?? 0)), plot.y(mean + (sd ?? 0))];
  return svgButton(
    { className: hollow ? "point hollow" : "point", description, open },
    svg("circle", { class: "target", cx: x, cy: y, r: 13 }),
    svg("path", { class: "whisker", d: `M${x - 4},${low}h8m-4,0V${high}m-4,0h8` }),
    svg("circle", { class: "dot", cx: x, cy: y, r: 4.5 }),
    svg("text", { class: "value", x: x + 8, y: y - 8 }, labelled ? text : ""),
  );
}

/** @param {Plot} plot @param {Omit<Point, "at">} reference */
function referenceShape(plot, { mean, sd, text, description, open }) {
  const [y, high, low] = [plot.y(mean), plot.y(mean + (sd ?? 0)), plot.y(mean - (sd ?? 0))];
  return svgButton(
    { className: "reference", description, open },
    svg("rect", { x: plot.left, width: plot.right - plot.left, y: high - 2, height: low - high + 4 }),
    svg("line", { x1: plot.left, x2: plot.right, y1: y, y2: y }),
    svg("text", { class: "end", x: plot.right - 4, y: y - 6 }, text),
  );
}

/**
 * @param {HTMLElement} container
 * @param {{ title: string, names: string[], top?: number, points: Point[], reference?: Omit<Point, "at"> }} chart
 *   `names` are those of the proposers, and `reference` a level to compare with.
 */
export function drawTrend(container, { title, names, top, points, reference }) {
  const every = Math.ceil((names.length * ROOM_FOR_A_LABEL_PX) / container.clientWidth);
  const ticks = names.map((text, at) => ({ at, text })).filter(({ at }) => at % every === 0);
  const largest = top ?? Math.max(...[...points, ...(reference ? [reference] : [])].map(({ mean, sd }) => mean + (sd ?? 0)));
  const plot = new Plot(container, { title: "Proposer: a method, or an iteration's model", from: -0.5, to: names.length - 0.5, ticks }, axisUpTo(title, largest));
  if (reference) plot.element.append(referenceShape(plot, reference));
  plot.element.append(
    polyline(plot.pixels(points.filter(({ hollow }) => !hollow).map(({ at, mean }) => [at, mean])), "line"),
    ...points.map((point) => pointShape(plot, point, every === 1)),
  );
}
