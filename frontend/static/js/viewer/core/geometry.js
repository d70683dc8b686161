/** Where a scan's voxels lie. Slices may be unevenly spaced, and shifted against each other by a gantry tilt. */

/** @typedef {[number, number, number]} Point Slice, row and column; whole numbers are voxel centres. */
/** @typedef {{origins: number[][], slice_step: number[], row_step: number[], column_step: number[]}} Grid */

/** @param {number[]} a @param {number[]} b */
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
/** @param {number[]} a @param {number[]} b */
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
/** @param {number[]} vector */
const unit = (vector) => vector.map((part) => part / Math.hypot(...vector));

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Geometry {
  /** @param {number[]} shape @param {Grid} grid */
  constructor(shape, grid) {
    const across = unit(cross(grid.column_step, grid.row_step));
    const normal = across.map((part) => part * Math.sign(dot(across, grid.slice_step)));
    this.shape = shape;
    /** The LPS direction of each axis. */
    this.directions = [normal, unit(grid.row_step), unit(grid.column_step)];
    /** The mean distance between voxels along each axis. */
    this.spacingMm = [dot(grid.slice_step, normal), Math.hypot(...grid.row_step), Math.hypot(...grid.column_step)];
    /** How far each slice's origin lies from the first one's, along each axis. */
    this.offsetsMm = grid.origins.map((origin) => {
      const moved = origin.map((part, axis) => part - grid.origins[0][axis]);
      return this.directions.map((direction) => dot(moved, direction));
    });
    this.isRegular = this.offsetsMm.every(
      ([depth, down, right], slice) => Math.hypot(depth - slice * this.spacingMm[0], down, right) < 0.05,
    );
  }

  /** The depth of a fractional slice index, continued beyond both ends. @param {number} slice */
  depthAt(slice) {
    if (this.shape[0] === 1) return slice * this.spacingMm[0];
    const before = clamp(Math.floor(slice), 0, this.shape[0] - 2);
    const [from, to] = [this.offsetsMm[before][0], this.offsetsMm[before + 1][0]];
    return from + (slice - before) * (to - from);
  }

  /** The inverse of `depthAt`. @param {number} depthMm */
  sliceAt(depthMm) {
    const before = clamp(
      this.offsetsMm.findLastIndex(([depth]) => depth <= depthMm),
      0,
      Math.max(this.shape[0] - 2, 0),
    );
    return before + (depthMm - this.depthAt(before)) / (this.depthAt(before + 1) - this.depthAt(before));
  }

  /** The offsets of the slice nearest to a fractional index. @param {number} slice */
  offsetAt(slice) {
    return this.offsetsMm[clamp(Math.round(slice), 0, this.shape[0] - 1)];
  }

  /** Millimetres along the three `directions`, which are at right angles. @param {Point} point */
  toMm([slice, row, column]) {
    const offset = this.offsetAt(slice);
    return [this.depthAt(slice), offset[1] + row * this.spacingMm[1], offset[2] + column * this.spacingMm[2]];
  }

  /** @param {Point} from @param {Point} to */
  distanceMm(from, to) {
    const [a, b] = [this.toMm(from), this.toMm(to)];
    return Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
  }

  /** @param {Point[]} path */
  lengthMm(path) {
    return path.slice(1).reduce((sum, point, before) => sum + this.distanceMm(path[before], point), 0);
  }

  /** The volume of one voxel, whose slice reaches half way to its neighbours. @param {number} slice */
  voxelMl(slice) {
    return ((this.depthAt(slice + 0.5) - this.depthAt(slice - 0.5)) * this.spacingMm[1] * this.spacingMm[2]) / 1000;
  }

  /** @param {Point} point */
  contains(point) {
    return point.every((part, axis) => part >= -0.5 && part < this.shape[axis] - 0.5);
  }

  /** The scan's voxel nearest to a point. @param {Point} point */
  voxelAt(point) {
    return /** @type {Point} */ (point.map((part, axis) => clamp(Math.round(part), 0, this.shape[axis] - 1)));
  }
}
