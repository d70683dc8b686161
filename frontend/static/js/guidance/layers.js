/** Asking about each of several layers, and telling which of them the reader means. */

import { api } from "../lib/api.js";

/** The pen's layer if it is one of these, and else the first. @param {import("../viewer/viewer.js").Viewer} viewer @param {string[]} layers */
export function activeAmong({ pen }, layers) {
  return layers.includes(pen.layer) ? pen.layer : layers[0];
}

/** @param {string} url @param {string[]} layers */
export function getForEach(url, layers) {
  return Promise.all(layers.map((layer) => api("GET", `${url}?layer=${encodeURIComponent(layer)}`)));
}
