/** The cuts through a scan along one axis, each a picture of `width` by `height` voxels addressed as (u, v). */

/** @typedef {import("./geometry.js").Point} Point */

/** The letters of the negative and positive LPS directions. */
const LETTERS = ["RL", "AP", "IS"];
// A direction that leans further than this towards a second axis gets that axis's letter too.
const OBLIQUE_FROM = 0.26;
// A plane is oblique if its normal follows no axis this closely: see `Plane` in imaging/layout.py.
const OBLIQUE_BELOW = 0.8;

/** The LPS axes, the one that a direction follows most first. @param {number[]} direction */
const axesOf = (direction) => [0, 1, 2].sort((a, b) => Math.abs(direction[b]) - Math.abs(direction[a]));

/** Such as "L", or "LP" for an oblique direction. @param {number[]} direction @param {number} sign */
function lettersOf(direction, sign) {
  const axes = axesOf(direction).filter((axis) => Math.abs(direction[axis]) > OBLIQUE_FROM);
  return axes.map((axis) => LETTERS[axis][Number(direction[axis] * sign > 0)]).join("");
}

/** Such as "Axial", or "Oblique axial". @param {number[]} normal */
function nameOf(normal) {
  const [nearest] = axesOf(normal);
  const name = ["Sagittal", "Coronal", "Axial"][nearest];
  return Math.abs(normal[nearest]) < OBLIQUE_BELOW ? `Oblique ${name.toLowerCase()}` : name;
}

export class Plane {
  /** @param {import("./geometry.js").Geometry} geometry @param {number} axis 0 for the stored slices. */
  constructor(geometry, axis) {
    const [vAxis, uAxis] = [0, 1, 2].filter((other) => other !== axis);
    const { shape, directions, spacingMm } = geometry;
    this.geometry = geometry;
    this.axis = axis;
    this.uAxis = uAxis;
    this.vAxis = vAxis;
    this.count = shape[axis];
    this.width = shape[uAxis];
    this.height = shape[vAxis];
    this.uMm = spacingMm[uAxis];
    this.vMm = spacingMm[vAxis];
    this.name = nameOf(directions[axis]);
    /** In reformats of coronal or sagittal slices, u runs down the screen so that the head or the front is up. */
    this.turned = axis !== 0 && axesOf(directions[uAxis])[0] > axesOf(directions[vAxis])[0];
    const [right, down] = (this.turned ? [vAxis, uAxis] : [uAxis, vAxis]).map((along) => directions[along]);
    this.letters = {
      left: lettersOf(right, -1),
      right: lettersOf(right, 1),
      top: lettersOf(down, -1),
      bottom: lettersOf(down, 1),
    };
  }

  /** How far a gantry tilt moves row `v` of the picture along u. @param {number} v */
  shiftMm(v) {
    return this.axis === 0 ? 0 : this.geometry.offsetAt(v)[this.uAxis];
  }

  /** @param {number} v */
  yMm(v) {
    return this.axis === 0 ? v * this.vMm : this.geometry.depthAt(v);
  }

  /** A point's place in the picture, in millimetres along u and v. @param {Point} point */
  place(point) {
    const v = point[this.vAxis];
    return [this.shiftMm(v) + point[this.uAxis] * this.uMm, this.yMm(v)];
  }

  /** The inverse of `place`, in cut `index`. @param {number[]} placeMm @param {number} index */
  pointAt([xMm, yMm], index) {
    const v = this.axis === 0 ? yMm / this.vMm : this.geometry.sliceAt(yMm);
    /** @type {Point} */
    const point = [index, index, index];
    point[this.uAxis] = (xMm - this.shiftMm(v)) / this.uMm;
    point[this.vAxis] = v;
    return point;
  }

  /** The picture's first and last corner. */
  boundsMm() {
    const shifts = Array.from({ length: this.height }, (_, v) => this.shiftMm(v));
    return [
      [Math.min(...shifts) - this.uMm / 2, this.yMm(-0.5)],
      [Math.max(...shifts) + (this.width - 0.5) * this.uMm, this.yMm(this.height - 0.5)],
    ];
  }

  /** The stored slice that holds row `v` of cut `index`. @param {number} v @param {number} index */
  sliceOf(v, index) {
    return this.axis === 0 ? index : v;
  }

  /** Where in that slice the voxel is. @param {number} u @param {number} v @param {number} index */
  offsetOf(u, v, index) {
    const columns = this.geometry.shape[2];
    if (this.axis === 0) return v * columns + u;
    return this.axis === 1 ? index * columns + u : u * columns + index;
  }

  /** Where, in every slice, the line that a reformat shows starts, and its step. @param {number} index */
  lineOf(index) {
    const first = this.offsetOf(0, 0, index);
    return { first, stride: this.offsetOf(1, 0, index) - first };
  }

  /**
   * Cut `index` of a volume. A stored slice is returned as it is; anything else is gathered in `spare`.
   * @template {Uint8Array | Int16Array} Voxels
   * @param {(slice: number) => Voxels | null | undefined} volume Where it gives no slice, `spare` shows through.
   * @param {number} index
   * @param {Voxels} spare
   */
  cut(volume, index, spare) {
    if (this.axis === 0) return volume(index) ?? spare;
    const { width, height } = this;
    const { first, stride } = this.lineOf(index);
    for (let v = 0; v < height; v++) {
      const slice = volume(v);
      if (!slice) continue;
      if (stride === 1) spare.set(slice.subarray(first, first + width), v * width);
      else for (let u = 0; u < width; u++) spare[v * width + u] = slice[first + u * stride];
    }
    return spare;
  }

  /** The first and last cut within `mm` of cut `index`. @param {number} index @param {number} mm */
  within(index, mm) {
    const { geometry } = this;
    const [first, last] = [-mm, mm].map((away) =>
      this.axis === 0 ? geometry.sliceAt(geometry.depthAt(index) + away) : index + away / geometry.spacingMm[this.axis],
    );
    return [Math.max(Math.ceil(first - 1e-6), 0), Math.min(Math.floor(last + 1e-6), this.count - 1)];
  }
}
