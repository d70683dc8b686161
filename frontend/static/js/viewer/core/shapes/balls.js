/**
 * Growing, shrinking and smoothing, by how many of the voxels within some millimetres of each voxel are in the region.
 *
 * Distances are between voxel centres, at each slice's true depth and tilt. Beyond the scan, its outermost voxels are
 * taken to go on, so an organ that the scan cuts off is not worn down from there.
 */

import { clamp } from "../geometry.js";
import { RegionBuilder } from "./region.js";

/** @typedef {import("../geometry.js").Geometry} Geometry */
/** @typedef {import("./region.js").Region} Region */
/** @typedef {{geometry: Geometry, flat?: number | null, pace?: import("./region.js").Pace}} Space Nothing reaches along the axis `flat`. */

// Files round their spacings, and 3 mm must reach a slice that is 3.0001 mm away.
const SLACK_MM = 0.002;

/**
 * The ball around a voxel of a slice, as rows: the slice, the rows away, and the least and most columns away.
 * @param {Space} space @param {number} slice @param {number} radiusMm
 */
function ballAt({ geometry, flat }, slice, radiusMm) {
  const [, rowMm, columnMm] = geometry.spacingMm;
  const reachMm = radiusMm + SLACK_MM;
  const [depth, own] = [geometry.depthAt(slice), geometry.offsetAt(slice)];
  const [first, last] = flat === 0 ? [slice, slice] : [Math.ceil(geometry.sliceAt(depth - reachMm)), Math.floor(geometry.sliceAt(depth + reachMm))];
  /** @param {number} axis @param {number} halfMm @param {number} shiftMm @param {number} stepMm */
  const span = (axis, halfMm, shiftMm, stepMm) => {
    const [least, most] = [Math.ceil((-halfMm - shiftMm) / stepMm), Math.floor((halfMm - shiftMm) / stepMm)];
    return flat === axis ? [Math.max(least, 0), Math.min(most, 0)] : [least, most];
  };
  const ball = [];
  for (let other = first; other <= last; other++) {
    const [, down, right] = geometry.offsetAt(other).map((mm, axis) => mm - own[axis]);
    const discMm = Math.sqrt(Math.max(reachMm ** 2 - (geometry.depthAt(other) - depth) ** 2, 0));
    const [top, bottom] = span(1, discMm, down, rowMm);
    for (let row = top; row <= bottom; row++) {
      const [least, most] = span(2, Math.sqrt(Math.max(discMm ** 2 - (row * rowMm + down) ** 2, 0)), right, columnMm);
      if (least <= most) ball.push([clamp(other, 0, geometry.shape[0] - 1), row, least, most]);
    }
  }
  return ball;
}

/**
 * The voxels whose ball holds at least `needed` voxels of the region.
 *
 * Along a row, one run of the region adds a trapezium to the counts, which is four entries in their second differences.
 * @param {Region} region @param {Space} space @param {number} radiusMm @param {(ballSize: number) => number} needed
 * @param {boolean} [inward] Whether the answer lies within the region, so that its empty lines can be skipped.
 */
async function counted(region, space, radiusMm, needed, inward = false) {
  const { firsts, edges, shape } = region;
  const [slices, rows, columns] = shape;
  const built = new RegionBuilder(shape);
  const spans = Array.from({ length: slices }, (_, slice) => rowSpan(region, slice));
  for (let slice = 0; slice < slices; slice++) {
    await space.pace?.();
    const whole = ballAt(space, slice, radiusMm);
    const enough = needed(whole.reduce((sum, [, , least, most]) => sum + most - least + 1, 0));
    const used = whole.filter(([other]) => spans[other]);
    const ball = Int32Array.from(used.flat());
    const [reachRows, reach] = [[1], [2, 3]].map((parts) => used.reduce((most, row) => Math.max(most, ...parts.map((part) => Math.abs(row[part]))), 0));
    const [top, bottom] = used.reduce(([from, to], [other]) => [Math.min(from, spans[other]?.[0] ?? from), Math.max(to, spans[other]?.[1] ?? to)], [Infinity, -Infinity]);
    const pad = 2 * reach + 2;
    const bends = new Int32Array(columns + 2 * pad);
    for (let row = Math.max(top - reachRows, 0); row <= Math.min(bottom + reachRows, rows - 1); row++) {
      const line = slice * rows + row;
      if (inward && firsts[line] === firsts[line + 1]) continue;
      let [left, right] = [bends.length, 0];
      for (let part = 0; part < ball.length; part += 4) {
        const other = ball[part] * rows + Math.min(Math.max(row + ball[part + 1], 0), rows - 1);
        const [early, late] = [pad - ball[part + 3], pad - ball[part + 2] + 1];
        for (let at = firsts[other], last = firsts[other + 1]; at < last; at += 2) {
          const start = edges[at] === 0 ? -reach : edges[at];
          const end = edges[at + 1] === columns ? columns + reach : edges[at + 1];
          bends[start + early]++;
          bends[start + late]--;
          bends[end + early]--;
          bends[end + late]++;
          if (start + early < left) left = start + early;
          if (end + late > right) right = end + late;
        }
      }
      for (let at = left, slope = 0, count = 0, start = -1; at <= right; at++) {
        count += slope += bends[at];
        bends[at] = 0;
        if (count >= enough === start >= 0) continue;
        if (start >= 0) built.add(line, Math.max(start - pad, 0), Math.min(at - pad, columns));
        start = start >= 0 ? -1 : at;
      }
    }
  }
  return built.finish();
}

/** The first and last row of a slice that hold any of the region. @param {Region} region @param {number} slice */
function rowSpan(region, slice) {
  if (!region.hasSlice(slice)) return null;
  const rows = region.shape[1];
  const firsts = region.firsts.subarray(slice * rows, (slice + 1) * rows + 1);
  return [firsts.lastIndexOf(firsts[0]), firsts.indexOf(firsts[rows]) - 1];
}

/** @param {Region} region @param {Space} space @param {number} mm */
export const grow = (region, space, mm) => counted(region, space, mm, () => 1);

/** @param {Region} region @param {Space} space @param {number} mm */
export const shrink = (region, space, mm) => counted(region, space, mm, (size) => size, true);

/** A median filter: each voxel follows the majority of its ball. @param {Region} region @param {Space} space @param {number} mm */
export const smooth = (region, space, mm) => counted(region, space, mm, (size) => Math.floor(size / 2) + 1);
