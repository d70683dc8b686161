/** The voxels that a round brush covers as it moves in a straight line. */

import { clamp } from "./geometry.js";

/** @typedef {import("./geometry.js").Point} Point */
/** @typedef {{diameterMm: number, sphere: boolean}} Brush */

/**
 * Ink every voxel whose centre the brush passes over, and every voxel under its middle, however small it is.
 * @param {import("./pen.js").Ink} ink @param {import("./plane.js").Plane} plane
 * @param {Point} from @param {Point} to @param {Brush} brush
 */
export function sweep(ink, plane, from, to, { diameterMm, sphere }) {
  const { geometry, axis } = plane;
  const { shape, spacingMm } = geometry;
  const radius = diameterMm / 2;
  const [start, end] = [geometry.toMm(from), geometry.toMm(to)];
  /** @param {number} along */
  const flat = (along) => !sphere && along === axis;
  const covers = capsule(
    start,
    end,
    radius,
    [0, 1, 2].map((along) => (flat(along) ? 0 : 1)),
  );
  /** The voxels along an axis that the brush may reach. @param {number} along @param {(mm: number) => number} index */
  const reach = (along, index) => {
    if (flat(along)) return [from[axis], from[axis]];
    const [low, high] = [Math.min(start[along], end[along]) - radius, Math.max(start[along], end[along]) + radius];
    return [Math.max(Math.floor(index(low)), 0), Math.min(Math.ceil(index(high)), shape[along] - 1)];
  };
  const [firstSlice, lastSlice] = reach(0, (mm) => geometry.sliceAt(mm));
  for (let slice = firstSlice; slice <= lastSlice; slice++) {
    const [depth, down, right] = geometry.offsetAt(slice);
    const [top, bottom] = reach(1, (mm) => (mm - down) / spacingMm[1]);
    const [first, last] = reach(2, (mm) => (mm - right) / spacingMm[2]);
    for (let row = top; row <= bottom; row++) {
      for (let column = first; column <= last; column++) {
        if (!covers(depth, down + row * spacingMm[1], right + column * spacingMm[2])) continue;
        ink(slice, row * shape[2] + column, (axis === 0 ? slice : axis === 1 ? row : column) === from[axis]);
      }
    }
  }
  trace(ink, geometry, from, to);
}

/**
 * The first and after-last row of the picture that a sweep can change.
 * @param {import("./plane.js").Plane} plane @param {Point} from @param {Point} to @param {number} diameterMm
 */
export function rowsSwept(plane, from, to, diameterMm) {
  const ends = [from, to].map((point) => plane.place(point)[1]);
  const reachMm = [Math.min(...ends) - diameterMm / 2, Math.max(...ends) + diameterMm / 2];
  const [top, bottom] = reachMm.map((mm) => plane.pointAt([0, mm], 0)[plane.vAxis]);
  return [Math.floor(top), Math.ceil(bottom) + 1].map((v) => clamp(v, 0, plane.height));
}

/**
 * A test for lying within `radius` of a line segment. An axis of weight 0 is ignored.
 * @param {number[]} start @param {number[]} end @param {number} radius @param {number[]} weights
 * @returns {(z: number, y: number, x: number) => boolean}
 */
function capsule([z0, y0, x0], [z1, y1, x1], radius, [wz, wy, wx]) {
  const [dz, dy, dx] = [(z1 - z0) * wz, (y1 - y0) * wy, (x1 - x0) * wx];
  const squaredLength = dz * dz + dy * dy + dx * dx || 1;
  return (z, y, x) => {
    const pz = (z - z0) * wz;
    const py = (y - y0) * wy;
    const px = (x - x0) * wx;
    const along = Math.min(Math.max((pz * dz + py * dy + px * dx) / squaredLength, 0), 1);
    return (pz - along * dz) ** 2 + (py - along * dy) ** 2 + (px - along * dx) ** 2 <= radius * radius;
  };
}

/**
 * @param {import("./pen.js").Ink} ink @param {import("./geometry.js").Geometry} geometry @param {Point} from
 * @param {Point} to
 */
function trace(ink, geometry, from, to) {
  const steps = Math.ceil(Math.max(...from.map((part, axis) => Math.abs(to[axis] - part)))) || 1;
  for (let step = 0; step <= steps; step++) {
    const point = /** @type {Point} */ (from.map((part, axis) => part + ((to[axis] - part) * step) / steps));
    if (!geometry.contains(point)) continue;
    const [slice, row, column] = geometry.voxelAt(point);
    ink(slice, row * geometry.shape[2] + column, true);
  }
}
