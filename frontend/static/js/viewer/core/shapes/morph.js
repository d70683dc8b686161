/** Shapes of one cut, and those that lie between two of them. */

import { distanceTo } from "../distance.js";

/** @typedef {{uMm: number, vMm: number}} Spacing */

export class Shape {
  /** Row, first column and after-last column. @type {number[][]} */
  runs = [];
  area = 0;
  /** The ends are excluded. */
  box = { top: Infinity, left: Infinity, bottom: -Infinity, right: -Infinity };
  #sums = [0, 0];

  /** @param {Shape[]} shapes */
  static of(shapes) {
    const all = new Shape();
    for (const { runs } of shapes) for (const [v, start, end] of runs) all.add(v, start, end);
    return all;
  }

  /** @param {number} v @param {number} start @param {number} end */
  add(v, start, end) {
    const { top, left, bottom, right } = this.box;
    this.runs.push([v, start, end]);
    this.area += end - start;
    this.#sums[0] += ((start + end - 1) / 2) * (end - start);
    this.#sums[1] += v * (end - start);
    this.box = { top: Math.min(top, v), left: Math.min(left, start), bottom: Math.max(bottom, v + 1), right: Math.max(right, end) };
  }

  /** As [u, v]. */
  get centre() {
    return this.#sums.map((sum) => sum / this.area);
  }

  /** That of a disc with its area. @param {Spacing} spacing */
  radiusMm({ uMm, vMm }) {
    return Math.sqrt((this.area * uMm * vMm) / Math.PI);
  }

  /** The least distance between their voxels, or Infinity if that is over `withinMm`. @param {Shape} other @param {Spacing} spacing @param {number} withinMm */
  distanceMm(other, { uMm, vMm }, withinMm) {
    const [a, b] = [this.box, other.box];
    const across = Math.max(a.left - b.right + 1, b.left - a.right + 1, 0) * uMm;
    if (Math.hypot(across, Math.max(a.top - b.bottom + 1, b.top - a.bottom + 1, 0) * vMm) > withinMm) return Infinity;
    let least = Infinity;
    for (const [v, start, end] of this.runs) {
      for (const run of other.runs) {
        least = Math.min(least, (Math.max(start - run[2] + 1, run[1] - end + 1, 0) * uMm) ** 2 + ((v - run[0]) * vMm) ** 2);
      }
      if (least === 0) break;
    }
    return Math.sqrt(least) > withinMm ? Infinity : Math.sqrt(least);
  }
}

/** Millimetres to a shape's edge, positive inside, at any place in a frame. */
class Depths {
  /** @param {Shape} shape @param {Shape["box"]} frame @param {Spacing} spacing */
  constructor(shape, frame, { uMm, vMm }) {
    const [width, height] = [frame.right - frame.left, frame.bottom - frame.top];
    const picture = new Uint8Array(width * height);
    for (const [v, start, end] of shape.runs) picture.fill(1, (v - frame.top) * width + start - frame.left, (v - frame.top) * width + end - frame.left);
    const [inside, outside] = /** @type {const} */ ([0, 1]).map((wanted) => distanceTo(picture, { width, height, uMm, vMm }, wanted));
    const halfVoxel = Math.min(uMm, vMm) / 2;
    for (let at = 0; at < inside.length; at++) inside[at] = picture[at] ? inside[at] - halfVoxel : halfVoxel - outside[at];
    this.values = inside;
    this.frame = frame;
  }

  /** @param {number} u @param {number} v */
  at(u, v) {
    const { values, frame } = this;
    const width = frame.right - frame.left;
    const across = u - Math.floor(u);
    const down = v - Math.floor(v);
    const at = (Math.floor(v) - frame.top) * width + Math.floor(u) - frame.left;
    const upper = values[at] + (values[at + 1] - values[at]) * across;
    return upper + (values[at + width] + (values[at + width + 1] - values[at + width]) * across - upper) * down;
  }
}

/** @param {Shape["box"]} box @param {number[]} by */
const moved = ({ top, left, bottom, right }, [u, v]) => ({ top: top + v, left: left + u, bottom: bottom + v, right: right + u });

/** Whole voxels around boxes. @param {Shape["box"][]} boxes @param {number} margin */
const around = (boxes, margin) => ({
  top: Math.floor(Math.min(...boxes.map(({ top }) => top))) - margin,
  left: Math.floor(Math.min(...boxes.map(({ left }) => left))) - margin,
  bottom: Math.ceil(Math.max(...boxes.map(({ bottom }) => bottom))) + margin,
  right: Math.ceil(Math.max(...boxes.map(({ right }) => right))) + margin,
});

/** The runs of a box whose values are over a level. @param {Float32Array} values @param {Shape["box"]} box @param {number} level */
function runsOver(values, { top, left, bottom, right }, level) {
  const runs = [];
  for (let v = top, at = 0; v < bottom; v++) {
    for (let u = left, start = NaN; u <= right; u++) {
      const inside = u < right && values[at++] > level;
      if (inside === !Number.isNaN(start)) continue;
      if (!inside) runs.push([v, start, u]);
      start = inside ? u : NaN;
    }
  }
  return runs;
}

/**
 * Gives the runs of the shape that lies a share of the way from one to another.
 *
 * Their signed distances are blended (Raya and Udupa, 1990) around a centre that moves from the one's to the other's.
 * Where the two overlap little, as thin or parting shapes do, that blend is too small. So it is cut at the level at
 * which the root of its area changes evenly, as a cone's does.
 * @param {Shape} from @param {Shape} to @param {Spacing} spacing @returns {(share: number) => number[][]}
 */
export function morph(from, to, spacing) {
  const travel = to.centre.map((part, along) => part - from.centre[along]);
  /** @param {number} share */
  const boxesAt = (share) => [moved(from.box, travel.map((part) => part * share)), moved(to.box, travel.map((part) => part * (share - 1)))];
  const [first, last] = [from, to].map((shape, share) => new Depths(shape, around(boxesAt(share), 3), spacing));
  return (share) => {
    const box = around(boxesAt(share), 0);
    const values = new Float32Array((box.bottom - box.top) * (box.right - box.left));
    const [uFrom, vFrom, uTo, vTo] = [share, share - 1].flatMap((part) => travel.map((length) => length * part));
    for (let v = box.top, at = 0; v < box.bottom; v++) {
      for (let u = box.left; u < box.right; u++) values[at++] = first.at(u - uFrom, v - vFrom) * (1 - share) + last.at(u - uTo, v - vTo) * share;
    }
    const area = Math.round((Math.sqrt(from.area) * (1 - share) + Math.sqrt(to.area) * share) ** 2);
    let inside = 0;
    for (let at = 0; at < values.length; at++) if (values[at] > 0) inside++;
    if (inside >= area) return runsOver(values, box, 0);
    const outside = values.filter((depth) => depth <= 0).sort();
    return runsOver(values, box, outside[Math.max(outside.length - (area - inside), 0)] - 1e-6);
  };
}

/** The same for a shape with no counterpart, which ends half way. @param {Shape} from @param {Spacing} spacing @returns {(share: number) => number[][]} */
export function taper(from, spacing) {
  const { values, frame } = new Depths(from, around([from.box], 1), spacing);
  const [depths, deepest] = [Float32Array.from(values), values.reduce((a, b) => Math.max(a, b))];
  return (share) => (share < 0.5 ? runsOver(depths, frame, (deepest * share) / (1 - share)) : []);
}
