/** Shape-based interpolation: each label's signed distance is blended between two confirmed slices. */

import { distanceTo } from "./distance.js";
import { regionOf } from "./regions.js";

/** @typedef {import("./marks.js").Marks} Marks */
/** @typedef {import("./plane.js").Plane} Plane */

/**
 * The confirmed slices on both sides of a slice. From a confirmed one, the gap before it, or else the one after.
 * @param {Marks} marks @param {string} layer @param {number} slice
 */
export function gapAround(marks, layer, slice) {
  const confirmed = [...Array(marks.shape[0]).keys()].filter((index) => marks.isConfirmed(index, [layer]));
  const gaps = confirmed.slice(1).map((last, before) => [confirmed[before], last]);
  return gaps.find(([first, last]) => last - first > 1 && first <= slice && slice <= last);
}

/**
 * Labels for the untouched slices between two others, weighted by true depth.
 * @param {Marks} marks @param {Plane} plane The plane of the stored slices.
 * @param {string} layer @param {number[]} ends
 * @returns {import("./marks.js").MaskSlice[]}
 */
export function interpolate(marks, plane, layer, ends) {
  const values = new Set(ends.flatMap((end) => [...marks.counts(layer, end).keys()]));
  const fields = [...values].map((value) => {
    const [from, to] = ends.map((end) => signedDistance(regionOf(marks.slice(layer, end), value), plane));
    return { value, from: tapered(from, to), to: tapered(to, from) };
  });
  const [startMm, endMm] = ends.map((end) => plane.geometry.depthAt(end));
  const slices = [];
  for (let index = ends[0] + 1; index < ends[1]; index++) {
    if (!marks.isUntouched(layer, index)) continue;
    const share = (plane.geometry.depthAt(index) - startMm) / (endMm - startMm);
    const labels = new Uint8Array(marks.size);
    const deepest = new Float32Array(marks.size);
    for (const { value, from, to } of fields) {
      for (let at = 0; at < labels.length; at++) {
        const depth = from[at] * (1 - share) + to[at] * share;
        if (depth <= deepest[at]) continue;
        deepest[at] = depth;
        labels[at] = value;
      }
    }
    slices.push({ layer, index, labels });
  }
  return slices;
}

/** Millimetres to the region's edge, positive inside. @param {Uint8Array} region @param {Plane} plane */
function signedDistance(region, plane) {
  const [inside, outside] = [distanceTo(region, plane, 0), distanceTo(region, plane, 1)];
  const halfVoxel = Math.min(plane.uMm, plane.vMm) / 2;
  return inside.map((depth, at) => (depth > 0 ? depth - halfVoxel : halfVoxel - outside[at]));
}

/**
 * Where a lesion has no counterpart nearby, its distance at the other end is huge, and it would vanish in the very
 * next slice. Capping that distance lets it dwindle across the gap instead.
 * @param {Float64Array} field @param {Float64Array} other
 */
function tapered(field, other) {
  const cap = Math.max(
    other.reduce((a, b) => Math.max(a, b), 0),
    field.reduce((a, b) => Math.max(a, b), 0),
  );
  return field.map((depth) => Math.max(depth, -cap));
}
