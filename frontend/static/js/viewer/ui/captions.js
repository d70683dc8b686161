/** What is written and ruled over each pane. These are elements, so that moving them redraws no image. */

import { listed } from "../wording.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {import("../pane.js").Pane} Pane */

const SCALE_BARS_MM = [1, 2, 5, 10, 20, 50, 100];

/** @param {Pane} pane @param {string} name */
const part = (pane, name) => /** @type {HTMLElement} */ (pane.element.querySelector(`.${name}`));

/** @param {Pane} pane @param {string} name @param {string} text */
function write(pane, name, text) {
  const element = part(pane, name);
  if (element.textContent !== text) element.textContent = text;
}

/** @param {HTMLElement} element @param {number[]} position */
function place(element, [x, y]) {
  element.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px)`;
}

/** @param {Viewer} viewer @returns {[string, string]} A state for the style sheet, and its words. */
function standing({ marks, sliceHasArrived, cursor: [slice], ready, scan, watched, progress, editable }) {
  if (!ready || !sliceHasArrived) return ["loading", "Loading…"];
  const limited = editable && marks.layers.some((layer) => !watched.includes(layer) && !progress.isDone(layer));
  if (marks.isConfirmed(slice, watched)) return ["confirmed", limited ? `Confirmed: ${listed(watched)}` : "Confirmed"];
  if (marks.hasConfirmed(slice, watched)) return ["partly", "Partly confirmed"];
  if (!scan.asked_slices.includes(slice)) return ["open", "Not asked for"];
  return ["open", watched.some((layer) => marks.isEdited(layer, slice)) ? "Edited, not confirmed" : "Not confirmed"];
}

/** @param {Viewer} viewer @param {Pane} pane */
function caption(viewer, pane) {
  const { name, count } = pane.plane;
  const [{ slabMm, masksShown }, { width, level }] = [viewer.settings, pane.sequence.settings];
  write(pane, "sequence", viewer.sequences.length > 1 ? pane.sequence.name : "");
  pane.element.classList.toggle("open", pane.sequence === viewer.sequence);
  write(pane, "title", `${name}  ${pane.index + 1}\u00a0/\u00a0${count}`);
  const barMm = SCALE_BARS_MM.findLast((mm) => mm * pane.scale <= pane.size[0] / 5) ?? SCALE_BARS_MM[0];
  write(pane, "scale-bar", `${barMm} mm`);
  part(pane, "scale-bar").style.width = `${barMm * pane.scale}px`;
  write(
    pane,
    "window",
    [slabMm && `MIP ${slabMm} mm`, !masksShown && "Masks hidden", `W ${width}  L ${level}`].filter(Boolean).join("\n"),
  );
  placeCrosshair(viewer, pane);
  if (pane !== viewer.panes[0]) return;
  const [state, words] = standing(viewer);
  if (pane.element.dataset.state !== state) pane.element.dataset.state = state;
  write(pane, "standing", words);
}

/** @param {Viewer} viewer @param {Pane} pane */
function placeCrosshair(viewer, pane) {
  if (!pane.visible) return;
  for (const name of ["across", "upright"]) {
    part(pane, name).toggleAttribute("hidden", !viewer.settings.crosshairs || viewer.scan.shape[0] === 1);
    place(part(pane, name), pane.toScreen(viewer.cursor));
  }
}

/**
 * The value under the pointer, and the brush's outline.
 * @param {Viewer} viewer @param {Pane} pane @param {import("../types.js").Point | null} point
 */
function follow(viewer, pane, point) {
  const ring = part(pane, "brush");
  ring.toggleAttribute("hidden", !point);
  let probe = "";
  if (point) {
    ring.style.setProperty("--size", `${viewer.settings.brushMm * pane.scale}px`);
    place(ring, pane.toScreen(point));
    const [slice, row, column] = viewer.geometry.voxelAt(point);
    const { sequence } = pane;
    const value = sequence.round(sequence.valueFor(sequence.voxels.slice(slice)[row * viewer.scan.shape[2] + column]));
    if (viewer.geometry.contains(point) && sequence.voxels.has(slice)) probe = sequence.unit ? `${value} ${sequence.unit}` : `Value ${value}`;
  }
  if (!viewer.edit) write(pane, "probe", probe);
}

/** @param {Viewer} viewer */
export function showCaptions(viewer) {
  /** @type {{pane: Pane, position: number[]} | null} */
  let pointer = null;
  /** Sequences side by side share the pointer. @param {Pane} pane */
  const followIn = (pane) => {
    const shared = pointer?.pane.visible && pane.visible && pointer.pane.plane.axis === pane.plane.axis;
    follow(viewer, pane, pointer && shared ? pointer.pane.pointAt(pointer.position) : null);
    pane.element.classList.toggle("beside-pointer", Boolean(shared) && pointer?.pane !== pane);
  };
  const markActive = () =>
    viewer.panes.forEach((pane) => pane.element.classList.toggle("active", pane === viewer.activePane));
  for (const pane of viewer.panes) {
    pane.element.ariaLabel = `${pane.plane.name} view`;
    for (const [side, letters] of Object.entries(pane.plane.letters)) write(pane, `letter.${side}`, letters);
  }
  markActive();
  viewer.on("pane arranged", markActive);
  viewer.on("moved", () => viewer.panes.forEach((pane) => placeCrosshair(viewer, pane)));
  viewer.on("drawn", (pane) => {
    if (viewer.edit) return; // Laying out text would delay the stroke.
    caption(viewer, pane);
    followIn(pane);
  });
  viewer.on("pointer", (at) => {
    pointer = at && { pane: at.pane, position: at.pane.toScreen(at.point) };
    viewer.panes.forEach(followIn);
  });
}
