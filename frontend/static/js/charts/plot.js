/** The frame of a chart: its scales, grid lines and axis titles. */

import { svg } from "../lib/svg.js";

const HEIGHT = 240;
const MIN_WIDTH = 240;
const MARGIN = { left: 58, right: 16, top: 18, bottom: 42 };

/** @typedef {{ title: string, from: number, to: number, ticks: { at: number, text: string }[] }} Axis */

/**
 * An axis from zero to a round number at or above `largest`.
 * @param {string} title
 * @param {number} largest
 * @returns {Axis}
 */
export function axisUpTo(title, largest) {
  const top = largest > 0 ? largest : 1;
  const power = 10 ** Math.floor(Math.log10(top / 5));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power * 5 >= top) ?? 10);
  const values = Array.from({ length: Math.ceil(top / step - 1e-9) + 1 }, (_, position) => position * step);
  const ticks = values.map((at) => ({ at, text: at.toLocaleString([], { maximumSignificantDigits: 4 }) }));
  return { title, from: 0, to: values[values.length - 1], ticks };
}

/** Draws the axes into `container`, at its width; the chart's shapes are then appended to `element`. */
export class Plot {
  /** @param {HTMLElement} container @param {Axis} across @param {Axis} up */
  constructor(container, across, up) {
    const width = Math.max(MIN_WIDTH, container.clientWidth);
    this.left = MARGIN.left;
    this.right = width - MARGIN.right;
    this.top = MARGIN.top;
    this.bottom = HEIGHT - MARGIN.bottom;
    this.across = across;
    this.up = up;
    const middle = (this.top + this.bottom) / 2;
    this.element = svg(
      "svg",
      { class: "plot", viewBox: `0 0 ${width} ${HEIGHT}`, role: "group", "aria-label": `${up.title}, by ${across.title.toLowerCase()}` },
      ...up.ticks.flatMap(({ at, text }) => [
        svg("line", { class: "grid", x1: this.left, x2: this.right, y1: this.y(at), y2: this.y(at) }),
        svg("text", { class: "end", x: this.left - 8, y: this.y(at) + 4 }, text),
      ]),
      ...across.ticks.map(({ at, text }) => svg("text", { x: this.x(at), y: this.bottom + 17 }, text)),
      svg("text", { x: (this.left + this.right) / 2, y: HEIGHT - 5 }, across.title),
      svg("text", { transform: `translate(11 ${middle}) rotate(-90)` }, up.title),
    );
    container.replaceChildren(this.element);
  }

  /** @param {number} value */
  x(value) {
    return this.left + ((value - this.across.from) / (this.across.to - this.across.from)) * (this.right - this.left);
  }

  /** Values beyond the axis stop at its end. @param {number} value */
  y(value) {
    const share = Math.min(1, Math.max(0, (value - this.up.from) / (this.up.to - this.up.from)));
    return this.bottom - share * (this.bottom - this.top);
  }

  /** @param {number[][]} points */
  pixels(points) {
    return points.map(([x, y]) => [this.x(x), this.y(y)]);
  }
}
