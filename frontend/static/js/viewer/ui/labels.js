/** The labels: which is active, which are hidden or locked, and how much there is of each. */

import { el, swatch } from "../../lib/dom.js";
import { UNSURE } from "../core/marks.js";
import { icon } from "./icon.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

const EYE = "M2 12c2.5-4.5 6-7 10-7s7.5 2.5 10 7c-2.5 4.5-6 7-10 7s-7.5-2.5-10-7zM12 9a3 3 0 1 0 0 6 3 3 0 1 0 0-6";
const LOCK = "M5 11h14v10H5zM8 11V7a4 4 0 0 1 ";
/** The icon of each switch, off and on. */
const ICONS = { Hide: [EYE, `${EYE}M4 4l16 16`], Lock: [`${LOCK}7.5-2`, `${LOCK}8 0v4`] };

/**
 * @param {Viewer} viewer @param {"Hide" | "Lock"} verb @param {Set<number>} values
 * @param {import("../types.js").Label} label
 */
function switchFor(viewer, verb, values, { name, value }) {
  const button = el("button", { className: "icon-button", ariaLabel: `${verb} ${name}`, title: verb });
  button.addEventListener("click", () => {
    if (!values.delete(value)) values.add(value);
    viewer.emit("pen");
    viewer.redraw();
  });
  viewer.on("pen", () => {
    const pressed = String(values.has(value));
    if (button.ariaPressed !== pressed) button.replaceChildren(icon(ICONS[verb][Number(values.has(value))]));
    button.ariaPressed = pressed;
  });
  return button;
}

/**
 * @param {Viewer} viewer @param {string} layer @param {import("../types.js").Label} label
 * @param {string | undefined} key
 */
function rowFor(viewer, layer, label, key) {
  const volume = el("span", { className: "volume" });
  const about = label.value === UNSURE ? "Left out of training and measurements" : label.name;
  const choice = el(
    "button",
    { className: "choice", title: key ? `${about}  ·  ${key}` : about },
    swatch(label.color),
    el("span", { className: "name" }, label.name),
    volume,
  );
  choice.addEventListener("click", () => viewer.choose(layer, label.value));
  viewer.on("pen", () => (choice.ariaPressed = String(viewer.pen.layer === layer && viewer.pen.value === label.value)));
  viewer.on("changed reading", () => {
    const ml = viewer.marks.volumeMl(layer, label.value, viewer.geometry);
    const digits = ml < 1 ? 2 : ml < 100 ? 1 : 0;
    volume.textContent = ml > 0 && viewer.scan.measured ? `${ml.toFixed(digits)} ml` : "";
  });
  const switches = [
    switchFor(viewer, "Hide", viewer.hidden[layer], label),
    switchFor(viewer, "Lock", viewer.locked[layer], label),
  ];
  const row = el("div", { className: "label-row" }, choice, ...switches);
  row.dataset.label = `${layer}:${label.value}`;
  return row;
}

/** Each layer's rows. @param {Viewer} viewer */
export function labelRows(viewer) {
  let place = 0;
  /** @param {string} layer @param {import("../types.js").Label} label */
  const withKey = (layer, label) => {
    if (label.value === UNSURE) return rowFor(viewer, layer, label, "Shift+0");
    const key = ++place <= 9 ? `Shift+${place}` : undefined;
    const run = () => viewer.choose(layer, label.value);
    viewer.addCommand({ id: `label-${place}`, label: label.name, key, group: "Labels", run });
    return rowFor(viewer, layer, label, key);
  };
  const rows = Object.fromEntries(viewer.layers.map(({ name, labels }) => [name, labels.map((label) => withKey(name, label))]));
  const run = () => viewer.choose(viewer.pen.layer, UNSURE);
  viewer.addCommand({ id: "unsure", label: "Unsure, in the active layer", key: "Shift+0", group: "Labels", run });
  return rows;
}
