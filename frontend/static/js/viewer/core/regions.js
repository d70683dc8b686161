/** Regions of one cut: a byte a voxel, 1 inside and 0 outside. */

import { LABEL } from "./marks.js";

/** @typedef {import("./distance.js").Picture} Picture */

/** @param {Uint8Array} marks @param {number} value */
export function regionOf(marks, value) {
  return marks.map((mark) => Number((mark & LABEL) === value));
}

/**
 * The voxels whose centres lie inside a closed path of [u, v] corners.
 * @param {number[][]} corners @param {Picture} picture
 */
export function polygon(corners, { width, height }) {
  const region = new Uint8Array(width * height);
  for (let v = 0; v < height; v++) {
    /** @type {number[]} */
    const crossings = [];
    corners.forEach(([u0, v0], corner) => {
      const [u1, v1] = corners[(corner + 1) % corners.length];
      if (v0 <= v !== v1 <= v) crossings.push(u0 + ((v - v0) * (u1 - u0)) / (v1 - v0));
    });
    const edges = crossings.sort((a, b) => a - b).map((u) => v * width + Math.min(Math.max(Math.ceil(u), 0), width));
    for (let edge = 0; edge < edges.length; edge += 2) region.fill(1, edges[edge], edges[edge + 1]);
  }
  return region;
}

/**
 * The voxels that can be reached from the seeds through side-by-side voxels that are `open`.
 * @param {number[]} seeds @param {(at: number) => boolean} open @param {Picture} picture
 */
function flood(seeds, open, { width, height }) {
  const region = new Uint8Array(width * height);
  /** @type {number[]} */
  const waiting = [];
  /** @param {number} at */
  const visit = (at) => {
    if (region[at] || !open(at)) return;
    region[at] = 1;
    waiting.push(at);
  };
  seeds.forEach(visit);
  for (let at = waiting.pop(); at !== undefined; at = waiting.pop()) {
    if (at % width > 0) visit(at - 1);
    if (at % width < width - 1) visit(at + 1);
    if (at >= width) visit(at - width);
    if (at + width < region.length) visit(at + width);
  }
  return region;
}

/**
 * The area around a voxel that has its label and, given `similar`, about its density.
 * @param {number} seed @param {Uint8Array} marks @param {Picture} picture
 * @param {{values: Int16Array, tolerance: number} | null} similar
 */
export function areaAround(seed, marks, picture, similar) {
  const label = marks[seed] & LABEL;
  /** @param {number} at */
  const alike = (at) => !similar || Math.abs(similar.values[at] - similar.values[seed]) <= similar.tolerance;
  return flood([seed], (at) => (marks[at] & LABEL) === label && alike(at), picture);
}
