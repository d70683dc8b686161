/** What each operation in 3D makes of a label, and the rules that all of them keep. */

import { LABEL, UNSURE } from "../marks.js";
import { grow, shrink, smooth } from "./balls.js";
import { Islands } from "./islands.js";
import { prism, regionWhere } from "./region.js";

/** @typedef {import("./region.js").Region} Region */
/** @typedef {import("./balls.js").Space & {within: Region, sizeOfVoxel(slice: number): number}} Space `within` is all that may change. */
/** @typedef {(region: Region, space: Space, size: number) => Region | Promise<Region>} Operation */

/** @param {Region} region @param {Space} space */
const islandsOf = (region, { flat }) => new Islands(region, flat === 0);

/** A hole is background that does not reach the edge of the scan. @type {Operation} */
function fillHoles(region, space) {
  const background = islandsOf(space.within.without(region), space);
  const open = background.atBorder([0, 1, 2].filter((axis) => axis !== space.flat));
  return region.or(background.where((island) => !open[island]));
}

/** Slice by slice, each keeps its own. @type {Operation} */
function keepLargest(region, space, count) {
  const islands = islandsOf(region, space);
  const sizes = islands.sizes(space.sizeOfVoxel);
  const groups = new Uint32Array(islands.count);
  if (space.flat === 0) region.eachRun((line, start, end, run) => (groups[islands.of[run]] = Math.floor(line / region.shape[1])));
  const [taken, kept] = [new Uint32Array(region.shape[0]), new Uint8Array(islands.count)];
  for (const island of [...sizes.keys()].sort((a, b) => sizes[b] - sizes[a])) kept[island] = Number(taken[groups[island]]++ < count);
  return islands.where((island) => kept[island]);
}

/** @type {Operation} */
function removeSmall(region, space, least) {
  const islands = islandsOf(region, space);
  const sizes = islands.sizes(space.sizeOfVoxel);
  return islands.where((island) => sizes[island] >= least * (1 - 1e-9));
}

/** @type {Record<string, Operation>} */
export const OPERATIONS = {
  smooth,
  grow,
  shrink,
  "fill-holes": fillHoles,
  "keep-largest": keepLargest,
  "remove-small": removeSmall,
  clear: (region) => region.runsWhere(() => false),
};

/**
 * The space of the whole scan, of each slice by itself, or of one cut.
 * @param {import("../plane.js").Plane} plane @param {"volume" | "each" | number} extent
 * @param {{measured?: boolean, pace?: import("./region.js").Pace}} [options] Without a scale, sizes are in voxels.
 * @returns {Space}
 */
export function spaceOf(plane, extent, { measured = true, pace } = {}) {
  const { geometry, axis, count } = plane;
  return {
    geometry,
    pace,
    flat: extent !== "volume" ? axis : geometry.shape[0] === 1 ? 0 : null,
    within: prism(plane, typeof extent === "number" ? [extent, extent] : [0, count - 1]),
    sizeOfVoxel: (slice) => (measured ? geometry.voxelMl(slice) : 1),
  };
}

/**
 * @typedef {object} Change
 * @property {Region} gained
 * @property {Region} lost
 */

/**
 * The slices that a change of a label gives. It gains only background, or with `takesOver` other labels too, but never
 * those that are locked or unsure.
 * @param {import("../marks.js").Marks} marks @param {Change} change
 * @param {import("../pen.js").Rules & {takesOver?: boolean}} rules @param {import("./region.js").Pace} [pace]
 * @returns {Promise<import("../marks.js").RunSlice[]>}
 */
export async function slicesFor(marks, { gained, lost }, { layer, value, locked = new Set(), allows, inside, takesOver }, pace) {
  /** @param {number} label */
  const stays = (label) => label !== 0 && (!takesOver || label === value || label === UNSURE || locked.has(label));
  if (!gained.isEmpty) gained = gained.without(regionWhere(marks, layer, (mark) => stays(mark & LABEL)));
  await pace?.();
  if (inside && !gained.isEmpty) gained = gained.and(regionWhere(marks, inside, (mark) => (mark & LABEL) !== 0));
  if (allows) gained = await gained.voxelsWhere(allows, pace);
  const slices = [];
  for (const [index, { runs }] of marks.states[layer].entries()) {
    await pace?.();
    const changed = gained.paintedOn(lost.paintedOn(runs, index, 0), index, value);
    if (changed !== runs) slices.push({ layer, index, runs: changed });
  }
  return slices;
}

/** How many of a region's islands have no voxel in what is left. @param {Region} region @param {Region} left @param {Space} space */
export function islandsGone(region, left, space) {
  return islandsOf(region, space).meeting(left).filter((meets) => !meets).length;
}
