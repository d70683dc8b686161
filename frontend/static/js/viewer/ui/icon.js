import { svg } from "../../lib/svg.js";

/** @param {string} path Path data on 24 by 24. */
export function icon(path) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: path }));
}
