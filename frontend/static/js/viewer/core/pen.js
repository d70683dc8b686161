/** The rules by which every tool writes a label. */

import { asRuns, eachDifference } from "./difference.js";
import { LABEL } from "./marks.js";

/** @typedef {(slice: number, offset: number, onScreen: boolean) => void} Ink Writes one voxel, if the rules allow. */

/**
 * @typedef {object} Rules
 * @property {string} layer
 * @property {number} value 0 erases.
 * @property {Set<number>} [locked] Labels that are neither changed nor added to.
 * @property {((slice: number, offset: number) => boolean) | null} [allows] Whether a voxel's value is within the limits.
 * @property {string} [inside] The layer outside which nothing is written.
 */

/** @param {import("./edit.js").Edit} edit @param {Rules} rules @returns {Ink} */
export function inkFor(edit, { layer, value, locked = new Set(), allows = null, inside = "" }) {
  const { marks } = edit;
  if (locked.has(value)) return () => {};
  return (slice, offset, onScreen) => {
    const label = marks.slice(layer, slice)[offset] & LABEL;
    if (label === value || (label !== 0 && locked.has(label))) return;
    if (inside && !(marks.slice(inside, slice)[offset] & LABEL)) return;
    if (allows && !allows(slice, offset)) return;
    edit.label(layer, slice, offset, value, onScreen);
  };
}

/**
 * The layer that a label lies inside, or "". An effusion lies outside the organ that the other findings are in.
 * @param {{within: string}} layer @param {{role?: string}} label
 */
export function containerOf(layer, label) {
  return label.role === "effusion" ? "" : layer.within;
}

/**
 * Write the voxels of a cut at which `region` is set.
 * @param {Ink} ink @param {import("./plane.js").Plane} plane @param {number} index @param {Uint8Array} region
 */
export function inkRegion(ink, plane, index, region) {
  for (let v = 0; v < plane.height; v++) {
    for (let u = 0; u < plane.width; u++) {
      if (region[v * plane.width + u]) ink(plane.sliceOf(v, index), plane.offsetOf(u, v, index), true);
    }
  }
}

/**
 * Give a slice new labels, except where that would change or add to a locked one.
 * @param {import("./edit.js").Edit} edit @param {import("./difference.js").AnySlice} slice
 * @param {Set<number>} locked @param {import("./seen.js").Box | null} shown The part of it that is on screen.
 */
export function relabelSlice(edit, slice, locked, shown) {
  const { layer, index } = slice;
  const { shape, states } = edit.marks;
  /** @param {number} at */
  const isShown = (at) => {
    const [row, column] = [Math.floor(at / shape[2]), at % shape[2]];
    return shown !== null && shown.top <= row && row < shown.bottom && shown.left <= column && column < shown.right;
  };
  edit.leave(layer, index); // Its runs must hold what this edit has written so far.
  eachDifference(states[layer][index].runs, asRuns(slice), locked, (start, end, _, value) => {
    if (!shown) edit.label(layer, index, start, value, false, end);
    else for (let at = start; at < end; at++) edit.label(layer, index, at, value, isShown(at));
  });
  edit.leave(layer, index);
}
