/** The shapes that several charts share. */

import { svg } from "../lib/svg.js";

/**
 * A group of shapes that acts as a button, for the mouse and the keyboard alike.
 * @param {{ className: string, description: string, open: () => unknown }} button
 * @param {...Node} shapes
 */
export function svgButton({ className, description, open }, ...shapes) {
  const attributes = { class: className, role: "button", tabindex: 0, "aria-label": description };
  const group = svg("g", attributes, svg("title", {}, description), ...shapes);
  group.addEventListener("click", open);
  group.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    open();
  });
  return group;
}

/** @param {number[][]} points In pixels. @param {string} className */
export function polyline(points, className) {
  return svg("polyline", { class: className, points: points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ") });
}
