/**
 * Filling the gaps between a label's outlines, in any plane.
 *
 * It goes shape by shape, so a finished lesion of the same label in the same slices is neither in the way nor changed.
 */

import { Islands } from "./islands.js";
import { Shape, morph, taper } from "./morph.js";
import { RegionBuilder } from "./region.js";

/** @typedef {import("./region.js").Region} Region */
/** @typedef {import("../plane.js").Plane} Plane */
/** @typedef {{shape: Shape, drawn: boolean}} End A shape at which the label stops. It is `drawn` if it stands alone. */
/** @typedef {{first: number, last: number, from: Shape[], to: Shape[]}} Bridge One of its sides may have no shape. */

/**
 * The plane in which most of the region stands as single cuts that the reader drew, or null if none does.
 * @param {Region} region @param {(slice: number) => boolean} isWorkedOn
 */
export function drawnAxis(region, isWorkedOn) {
  const islands = new Islands(region);
  const rows = region.shape[1];
  const [least, most] = [Infinity, -Infinity].map((start) => new Float64Array(3 * islands.count).fill(start));
  region.eachRun((line, start, end, run) => {
    const at = 3 * islands.of[run];
    const [slice, row] = [Math.floor(line / rows), line % rows];
    [least[at], least[at + 1], least[at + 2]] = [Math.min(least[at], slice), Math.min(least[at + 1], row), Math.min(least[at + 2], start)];
    [most[at], most[at + 1], most[at + 2]] = [slice, Math.max(most[at + 1], row), Math.max(most[at + 2], end - 1)];
  });
  const sizes = islands.sizes((slice) => Number(isWorkedOn(slice)));
  const flat = [0, 1, 2].map((axis) => sizes.reduce((sum, size, island) => sum + (least[3 * island + axis] === most[3 * island + axis] ? size : 0), 0));
  return Math.max(...flat) > 0 ? flat.indexOf(Math.max(...flat)) : null;
}

/**
 * By cut, the shapes that the next cut does not continue, and those that do not continue the one before.
 * @param {Region} cuts @param {(cut: number, v: number) => boolean} isWorkedOn
 */
function endsOf(cuts, isWorkedOn) {
  const [count, height] = cuts.shape;
  const islands = new Islands(cuts, true);
  const [goesOn, cameOn] = [1, -1].map((away) => islands.meeting(cuts, away));
  const [closing, opening] = [0, 1].map(() => Array.from({ length: count }, () => /** @type {End[]} */ ([])));
  /** @type {End[]} */
  const ends = [];
  cuts.eachRun((line, start, end, run) => {
    const island = islands.of[run];
    if (goesOn[island] && cameOn[island]) return;
    const [cut, v] = [Math.floor(line / height), line % height];
    if (!ends[island]) {
      ends[island] = { shape: new Shape(), drawn: !goesOn[island] && !cameOn[island] && isWorkedOn(cut, v) };
      if (!goesOn[island]) closing[cut].push(ends[island]);
      if (!cameOn[island]) opening[cut].push(ends[island]);
    }
    ends[island].shape.add(v, start, end);
  });
  return { closing, opening };
}

/**
 * Groups of shapes in two cuts that belong together. Those that overlap do. One that overlaps none goes with the
 * nearest, if it could have moved that far.
 * @param {End[]} from @param {End[]} to @param {Plane} plane @param {number} gapMm
 */
function matched(from, to, plane, gapMm) {
  const pairs = from.flatMap((a) =>
    to.flatMap((b) => {
      if (!a.drawn && !b.drawn) return [];
      const reachMm = a.drawn && b.drawn ? Math.min(2 * gapMm, 3 * a.shape.radiusMm(plane), 3 * b.shape.radiusMm(plane)) : 0;
      const mm = a.shape.distanceMm(b.shape, plane, reachMm);
      return mm < Infinity ? [{ a, b, mm }] : [];
    }),
  );
  /** @type {Map<End, Set<End>>} */
  const groupOf = new Map();
  for (const { a, b, mm } of pairs.sort((one, other) => one.mm - other.mm)) {
    if (mm > 0 && groupOf.has(a) && groupOf.has(b)) continue;
    const group = new Set([a, b].flatMap((end) => [...(groupOf.get(end) ?? [end])]));
    for (const end of group) groupOf.set(end, group);
  }
  return [...new Set(groupOf.values())].map((group) => [from, to].map((side) => side.filter((end) => group.has(end))));
}

/** @param {End[][][]} groups @param {number} first @param {number} last @returns {Bridge[]} */
const bridgesOf = (groups, first, last) =>
  groups.map(([from, to]) => ({ first, last, from: from.map(({ shape }) => shape), to: to.map(({ shape }) => shape) }));

/** Each drawn shape that is in no group, as a group of its own. @param {End[]} from @param {End[]} to @param {End[][][]} groups */
function leftOver(from, to, groups) {
  const used = new Set(groups.flat(2));
  /** @param {End} end */
  const isLeft = (end) => end.drawn && !used.has(end);
  return [...from.filter(isLeft).map((end) => [[end], []]), ...to.filter(isLeft).map((end) => [[], [end]])];
}

/** @param {Plane} plane @param {number} cut */
const depthOf = ({ axis, geometry }, cut) => (axis === 0 ? geometry.depthAt(cut) : cut * geometry.spacingMm[axis]);

/** @param {Plane} plane @param {number} first @param {number} last @param {number} mostMm */
const isTooLong = (plane, first, last, mostMm) => depthOf(plane, last) - depthOf(plane, first) > mostMm + 0.01;

/**
 * @param {Bridge[]} bridges @param {Plane} plane @param {import("./region.js").Pace} [pace]
 * @returns {Promise<{region: Region, gaps: number}>}
 */
async function built(bridges, plane, pace) {
  const { count, width, height } = plane;
  const byCut = Array.from({ length: count }, () => /** @type {number[][][]} */ ([]));
  for (const { first, last, from, to } of bridges) {
    const [start, end] = [from, to].map((shapes) => (shapes.length > 0 ? Shape.of(shapes) : null));
    const between = start && end ? morph(start, end, plane) : taper(/** @type {Shape} */ (start ?? end), plane);
    for (let cut = first + 1; cut < last; cut++) {
      await pace?.();
      const share = (depthOf(plane, cut) - depthOf(plane, first)) / (depthOf(plane, last) - depthOf(plane, first));
      byCut[cut].push(between(start ? share : 1 - share));
    }
  }
  const builder = new RegionBuilder([count, height, width]);
  byCut.forEach((shapes, cut) => {
    for (const [v, start, end] of shapes.flat().sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
      if (v >= 0 && v < height) builder.add(cut * height + v, Math.max(start, 0), Math.min(end, width));
    }
  });
  return { region: builder.finish().restoredFrom(plane.axis), gaps: new Set(bridges.map(({ first, last }) => `${first} ${last}`)).size };
}

/**
 * What lies between each outline that stands alone and the next one in line with it, at most `mostMm` away.
 * @param {Region} region @param {Plane} plane
 * @param {{mostMm: number, isWorkedOn(slice: number): boolean, isConfirmed(slice: number): boolean, pace?: import("./region.js").Pace}} options
 */
export async function betweenOutlines(region, plane, { mostMm, isWorkedOn, isConfirmed, pace }) {
  const { closing, opening } = endsOf(region.cutAlong(plane.axis), (cut, v) => isWorkedOn(plane.sliceOf(v, cut)));
  const bridges = [];
  for (let first = 0; first < plane.count; first++) {
    await pace?.();
    for (let last = first + 2, waiting = closing[first]; last < plane.count && waiting.length > 0; last++) {
      if (isTooLong(plane, first, last, mostMm) || (plane.axis === 0 && isConfirmed(last - 1))) break;
      const groups = matched(waiting, opening[last], plane, depthOf(plane, last) - depthOf(plane, first));
      // The reader outlined both cuts, so what is in only one of them ends in between.
      const bothDrawn = groups.some((sides) => sides.every((side) => side.some(({ drawn }) => drawn)));
      bridges.push(...bridgesOf([...groups, ...(bothDrawn ? leftOver(waiting, opening[last], groups) : [])], first, last));
      waiting = bothDrawn ? [] : waiting.filter((end) => !groups.some(([from]) => from.includes(end)));
    }
  }
  return built(bridges, plane, pace);
}

/**
 * What lies between all the shapes of two cuts, whatever the region holds there now.
 * @param {Region} region @param {Plane} plane @param {number[]} ends @param {import("./region.js").Pace} [pace]
 */
export async function betweenCuts(region, plane, [first, last], pace) {
  const cuts = region.cutAlong(plane.axis).runsWhere((_, line) => [first, last].includes(Math.floor(line / plane.height)));
  const { closing, opening } = endsOf(cuts, () => true);
  const groups = matched(closing[first], opening[last], plane, depthOf(plane, last) - depthOf(plane, first));
  return (await built(bridgesOf([...groups, ...leftOver(closing[first], opening[last], groups)], first, last), plane, pace)).region;
}

/**
 * The gap between key cuts that a cut lies in, or from a key one, those on both its sides.
 * @param {Plane} plane @param {(cut: number) => boolean} isKey @param {number} cut @param {number} mostMm
 */
export function gapsAt(plane, isKey, cut, mostMm) {
  const keys = [...Array(plane.count).keys()].filter(isKey);
  const gaps = keys.slice(1).map((last, before) => [keys[before], last]);
  return gaps.filter(([first, last]) => last - first > 1 && first <= cut && cut <= last && !isTooLong(plane, first, last, mostMm));
}
