/** Regions of one cut: a byte a voxel, 1 inside and 0 outside. */

import { distanceTo } from "./distance.js";
import { LABEL } from "./marks.js";

/** @typedef {import("./distance.js").Picture} Picture */

const SMOOTHING_MM = 1.5;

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
export function flood(seeds, open, { width, height }) {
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

/** @param {Uint8Array} region @param {Picture} picture */
export function fillHoles(region, picture) {
  const { width, height } = picture;
  const border = [];
  for (let u = 0; u < width; u++) border.push(u, (height - 1) * width + u);
  for (let v = 0; v < height; v++) border.push(v * width, (v + 1) * width - 1);
  return flood(border, (at) => !region[at], picture).map((outside) => 1 - outside);
}

/** One voxel of the finer axis, so that thick slices do not grow by more than thin ones. @param {Picture} picture */
const stepMm = ({ uMm, vMm }) => Math.min(uMm, vMm) * 1.25;

/** @param {Uint8Array} region @param {Picture} picture */
export function grow(region, picture) {
  const away = distanceTo(region, picture, 1);
  return region.map((_, at) => Number(away[at] <= stepMm(picture)));
}

/** @param {Uint8Array} region @param {Picture} picture */
export function shrink(region, picture) {
  const depth = distanceTo(region, picture, 0);
  return region.map((_, at) => Number(depth[at] > stepMm(picture)));
}

/** Each voxel follows the majority of those around it. @param {Uint8Array} region @param {Picture} picture */
export function smooth(region, { width, height, uMm, vMm }) {
  const radiusMm = Math.max(SMOOTHING_MM, Math.min(uMm, vMm));
  const [uReach, vReach] = [Math.round(radiusMm / uMm), Math.round(radiusMm / vMm)];
  return region.map((_, at) => {
    const u = at % width;
    const v = (at - u) / width;
    let lead = 0;
    for (let row = Math.max(v - vReach, 0); row <= Math.min(v + vReach, height - 1); row++) {
      for (let column = Math.max(u - uReach, 0); column <= Math.min(u + uReach, width - 1); column++) {
        lead += region[row * width + column] ? 1 : -1;
      }
    }
    return lead === 0 ? region[at] : Number(lead > 0);
  });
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
