/** The commands that change the active label in 3D, each by way of a preview. */

import { attempt, toast } from "../../lib/actions.js";
import { byId } from "../../lib/dom.js";
import { clamp } from "../core/geometry.js";
import { INTERPOLATE } from "../shaping/changes.js";
import { Preview } from "../shaping/preview.js";
import { Outline } from "../tools/outlining.js";
import { penIsFree } from "../tools/painting.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {import("../shaping/preview.js").Operation} Operation */
/** @typedef {import("../shaping/changes.js").Scope} Scope */

const MOST_MM = 20;
const SMALL_PIXELS = 20;

/** @type {Scope[]} */
const ANY = ["label", "island", "slice", "each"];

/** @type {(Operation & {otherKey?: string})[]} */
const OPERATIONS = [
  { id: "smooth", label: "Smooth", key: "s", scopes: ANY, setting: "smoothMm", icon: "M3 9l3-4 3 4 3-4 3 4 3-4 3 4M3 18c3-5 6-4 9-2s6 3 9-2" },
  {
    id: "grow",
    label: "Grow",
    key: "+",
    otherKey: "=",
    scopes: ANY,
    setting: "marginMm",
    icon: "M12 9a3 3 0 1 0 0 6 3 3 0 1 0 0-6M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  },
  {
    id: "shrink",
    label: "Shrink",
    key: "-",
    scopes: ANY,
    setting: "marginMm",
    icon: "M8 3v5H3M16 3v5h5M21 16h-5v5M8 21v-5H3M12 11a1 1 0 1 0 0 2 1 1 0 1 0 0-2",
  },
  {
    id: "fill-holes",
    label: "Fill holes",
    key: "Shift+O",
    scopes: ANY,
    icon: "M12 3a9 9 0 1 0 0 18 9 9 0 1 0 0-18M12 9a3 3 0 1 0 0 6 3 3 0 1 0 0-6M12 10.5v3M10.5 12h3",
  },
  {
    id: "keep-largest",
    label: "Keep the largest",
    key: "Shift+K",
    scopes: ANY,
    setting: "largestKept",
    icon: "M10 7a7 7 0 1 0 0 14 7 7 0 1 0 0-14M7 14l2.5 2.5L13.5 12M17 3l4 4M21 3l-4 4",
  },
  {
    id: "remove-small",
    label: "Remove small islands",
    key: "Shift+I",
    scopes: ["label", "slice", "each"],
    setting: "smallestKept",
    icon: "M8 11a5 5 0 1 0 0 10 5 5 0 1 0 0-10M5 3l4 4M9 3L5 7M15 5l4 4M19 5l-4 4M17 15l4 4M21 15l-4 4",
  },
  { id: "clear", label: "Clear", key: "Shift+Delete", scopes: ["label", "island", "slice"], icon: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5" },
  {
    id: "interpolate",
    label: INTERPOLATE,
    key: "i",
    scopes: ["outlines", "gap"],
    setting: "gapMm",
    icon: "M8 4h8M3 20h18M7 9.5h2M11 9.5h2M15 9.5h2M5 14.5h2M9 14.5h2M13 14.5h2M17 14.5h2",
  },
];

/** @type {Operation} */
const SCISSORS = {
  id: "scissors",
  label: "Scissors",
  key: "Shift+S",
  scopes: ["label", "island"],
  icon: "M6 4a3 3 0 1 0 0 6 3 3 0 1 0 0-6M6 14a3 3 0 1 0 0 6 3 3 0 1 0 0-6M8.5 8.5L21 18M8.5 15.5L21 6",
};

/** What the bar says of a cut. @param {import("../core/plane.js").Plane} plane @param {Uint8Array} area */
function cutThrough(plane, area) {
  const [first, last] = ["cut-first", "cut-last"].map((id) => Math.round(byId(id, HTMLInputElement).valueAsNumber));
  const range = [first || 1, last || plane.count].map((number) => clamp(number, 1, plane.count) - 1).sort((a, b) => a - b);
  return { plane, area, range, outside: byId("cut-side", HTMLSelectElement).value === "outside" };
}

/** A margin below a voxel's size changes nothing, and a median needs the diagonal neighbours. @param {Viewer} viewer */
function fitSizes(viewer) {
  const { geometry, scan, settings } = viewer;
  const voxelMm = Math.max(...geometry.spacingMm.slice(1));
  /** @param {number} mm @param {number} voxels */
  const atLeast = (mm, voxels) => clamp(Math.ceil(voxelMm * voxels * 2 - 0.01) / 2, mm, MOST_MM);
  viewer.set({ marginMm: atLeast(settings.marginMm, 1), smoothMm: atLeast(settings.smoothMm, Math.SQRT2) });
  if (!scan.measured) viewer.set({ smallestKept: SMALL_PIXELS });
}

/** @param {Viewer} viewer */
export function addShaping(viewer) {
  /** @type {Preview | undefined} */
  let preview;
  /** Whoever works slice by slice need not say so each time. @type {Scope} */
  let usualScope = "label";
  const scope = byId("scope", HTMLSelectElement);

  /** @param {Operation} operation @param {Preview["cut"]} [cut] */
  const start = (operation, cut) => {
    preview?.giveWay();
    const { marks, pen } = viewer;
    if (viewer.edit || !viewer.mayEdit([pen]) || !penIsFree(viewer)) return;
    if (!marks.states[pen.layer].some(({ counts }) => counts.has(pen.value))) return toast("The scan has none of the active label.");
    const begun = (preview = new Preview(viewer, operation, usualScope, cut));
    attempt(() => begun.run());
  };

  /** Its own key again makes a margin or a radius a millimetre more. @param {Operation} operation */
  const press = (operation) => {
    if (!preview?.isOpen || preview.operation !== operation) return start(operation);
    const { setting } = operation;
    if (setting === "marginMm" || setting === "smoothMm") viewer.set({ [setting]: Math.min(Math.floor(viewer.settings[setting]) + 1, MOST_MM) });
  };

  const outline = new Outline(viewer, SCISSORS.label, (area, { plane }) => start(SCISSORS, () => cutThrough(plane, area)));
  viewer.addTool({
    ...SCISSORS,
    hint: "Draw round a part in any view, to erase the active label inside or outside that outline through the slices.",
    edits: true,
    down: (at) => outline.begin({ ...at, alt: true }),
    move: (at) => outline.extend(at),
    up: () => outline.close(),
    cancel: () => outline.drop(),
    draw: outline.draw,
  });
  for (const operation of OPERATIONS) {
    const { id, label, key, otherKey, icon } = operation;
    viewer.addCommand({ id, label, key, otherKey, icon, group: "Editing", previews: true, run: () => press(operation) });
  }

  fitSizes(viewer);
  viewer.on("settings pen moved", () => preview?.refresh());
  viewer.on("changed", () => preview?.refresh(true));
  viewer.on("offer tool", () => (scope.hidden = !preview?.isOpen));
  for (const id of ["cut-side", "cut-first", "cut-last"]) byId(id).addEventListener("input", () => preview?.refresh());
  scope.addEventListener("change", () => {
    const chosen = /** @type {Scope} */ (scope.value);
    if (["label", "slice", "each"].includes(chosen)) usualScope = chosen;
    preview?.choose(chosen);
  });
  // Enter and Esc are to reach the preview.
  for (const select of [scope, byId("cut-side")]) select.addEventListener("change", () => select.blur());
}
