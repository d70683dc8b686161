/** From what the reader has chosen to the voxels that the active label gains and loses, and the words for that. */

import { counted } from "../../lib/wording.js";
import { CONFIRMED } from "../core/marks.js";
import { betweenCuts, betweenOutlines, drawnAxis, gapsAt } from "../core/shapes/interpolation.js";
import { Islands } from "../core/shapes/islands.js";
import { OPERATIONS, islandsGone, spaceOf } from "../core/shapes/operations.js";
import { prism, regionWhere } from "../core/shapes/region.js";
import { listed } from "../wording.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {import("../core/shapes/region.js").Region} Region */
/** @typedef {import("../core/shapes/region.js").Pace} Pace */
/** @typedef {import("../core/plane.js").Plane} Plane */
/** @typedef {"label" | "island" | "slice" | "each" | "outlines" | "gap"} Scope */

/**
 * @typedef {object} Choices
 * @property {string} id The operation's.
 * @property {number} size In the operation's own unit.
 * @property {Scope} scope
 * @property {Plane} plane With `point`, where the reader began or last clicked.
 * @property {import("../types.js").Point} point
 * @property {{plane: Plane, area: Uint8Array, range: number[], outside: boolean}} [cut] For the scissors.
 */

/** With no change, the note says why. @typedef {{change?: import("../core/shapes/operations.js").Change, note: string}} Outcome */

/** "axial". @param {Plane} plane */
export const nameOfPlane = (plane) => plane.name.toLowerCase();

/** @param {Region} part @param {NonNullable<Choices["cut"]>} cut */
function afterCutting(part, { plane, area, range, outside }) {
  return part.without(prism(plane, range, outside ? area.map((inside) => 1 - inside) : area));
}

/** @param {Viewer} viewer @param {Region} region @param {Choices} choices @param {Pace} pace @returns {Promise<Outcome>} */
export async function reshaped({ panes, scan, geometry }, region, { id, size, scope, plane, point, cut }, pace) {
  const options = { measured: scan.measured, pace };
  const space = scope === "slice" ? spaceOf(plane, point[plane.axis], options) : spaceOf(panes[0].plane, scope === "each" ? scope : "volume", options);
  const chosen = scope === "island" ? new Islands(region).at(point) : scope === "slice" ? region.and(space.within) : region;
  if (chosen.isEmpty) return { note: scope === "island" ? "Click an island of this label." : "This slice has none of it." };
  await pace();
  const keepsChosen = id === "keep-largest" && scope === "island";
  const before = keepsChosen ? region : chosen;
  const after = keepsChosen ? chosen : cut ? afterCutting(chosen, cut) : await OPERATIONS[id](chosen, space, size);
  await pace();
  const lost = before.without(after);
  await pace();
  const gained = after.without(before);
  await pace();
  const gone = lost.isEmpty ? 0 : islandsGone(before, after, space);
  const [sliceMm] = geometry.spacingMm;
  const staysInSlices = ["grow", "shrink", "smooth"].includes(id) && space.flat === null && size < sliceMm - 0.01;
  const notes = [
    cut && `Through ${nameOfPlane(cut.plane)} slices ${cut.range[0] + 1} to ${cut.range[1] + 1}.`,
    gone > 0 && `${counted(gone, "whole island")} ${gone === 1 ? "goes" : "go"}.`,
    staysInSlices && `The next slice, ${sliceMm.toLocaleString("en", { maximumFractionDigits: 1 })} mm away, is not reached.`,
  ];
  return { change: { gained, lost }, note: notes.filter(Boolean).join(" ") };
}

export const INTERPOLATE = "Interpolate";

/** The slices of the active layer that nothing but this page's interpolations has edited. @param {Viewer} viewer */
function onlyInterpolated({ history, pen }) {
  const found = new Set();
  for (const { note, slices } of history.done) {
    for (const { layer, index, otherEdited: wasEdited, relabelled } of slices) {
      if (layer !== pen.layer || !relabelled) continue;
      if (note !== INTERPOLATE) found.delete(index);
      else if (!wasEdited) found.add(index);
    }
  }
  return found;
}

/**
 * The gaps at the reader's place. Stored slices end one if the reader has drawn in or confirmed them, so that it holds only
 * what was proposed or interpolated. The cuts of a reformat end one if they hold the label.
 * @param {Viewer} viewer @param {Region} region @param {Choices} choices
 */
export function gapsHere(viewer, region, { plane, point, size }) {
  const { marks, pen } = viewer;
  const [cuts, interpolations] = [region.cutAlong(plane.axis), onlyInterpolated(viewer)];
  /** @param {number} slice */
  const isOwnWork = (slice) => marks.hasConfirmed(slice, [pen.layer]) || (marks.isEdited(pen.layer, slice) && !interpolations.has(slice));
  return gapsAt(plane, plane.axis === 0 ? isOwnWork : (cut) => cuts.hasSlice(cut), point[plane.axis], size);
}

/** @param {Viewer} viewer @param {Region} region @param {Choices} choices @param {Pace} pace @returns {Promise<Outcome>} */
export async function interpolated(viewer, region, choices, pace) {
  const { marks, panes } = viewer;
  const { layer } = viewer.pen;
  const nothing = region.runsWhere(() => false);
  /** @param {Region} between */
  const gainedOf = (between) => between.without(regionWhere(marks, layer, (mark) => mark >= CONFIRMED));
  if (choices.scope === "gap") {
    const { plane } = choices;
    const gaps = gapsHere(viewer, region, choices);
    if (gaps.length === 0) return { note: `Draw or correct one ${nameOfPlane(plane)} slice on each side of this one, or click in another gap.` };
    let [between, replaced] = [nothing, nothing];
    for (const [first, last] of gaps) {
      between = between.or(await betweenCuts(region, plane, [first, last], pace));
      replaced = replaced.or(region.and(prism(plane, [first + 1, last - 1])));
    }
    const keys = listed([...new Set(gaps.flat())].map((cut) => String(cut + 1)));
    return { change: { gained: gainedOf(between), lost: replaced.without(between) }, note: `Between ${nameOfPlane(plane)} slices ${keys}.` };
  }
  /** @param {number} slice */
  const isWorkedOn = (slice) => !marks.isUntouched(layer, slice);
  /** @param {number} slice */
  const isConfirmed = (slice) => marks.isConfirmed(slice, [layer]);
  const axis = drawnAxis(region, isWorkedOn);
  await pace();
  const found = axis === null ? null : await betweenOutlines(region, panes[axis].plane, { mostMm: choices.size, isWorkedOn, isConfirmed, pace });
  if (axis === null || !found?.gaps) return { note: "Outline it on two or more slices of one plane, with unconfirmed slices between." };
  const change = { gained: gainedOf(found.region), lost: nothing };
  return { change, note: `${counted(found.gaps, "gap")} between ${nameOfPlane(panes[axis].plane)} outlines.` };
}
