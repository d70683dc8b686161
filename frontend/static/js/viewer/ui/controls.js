/** Ties each input that has a `data-setting` to that setting. */

import { byId } from "../../lib/dom.js";
import { clamp } from "../core/geometry.js";
import { listed } from "../wording.js";

/** @typedef {import("../settings.js").Settings} Settings */

const STORED_AS = "contourloop-viewer-settings";
// Limits on what the brush paints are off in the next scan, where they would come as a surprise.
const REMEMBERED = ["filled", "opacity", "crosshairs", "brushMm", "fingerDraws"];

/** Give the fields that hold voxel values the open sequence's unit, step and range. @param {import("../viewer.js").Viewer} viewer */
function fitToSequence({ sequence, sequences }) {
  const { step, unit, name } = sequence;
  const [low, high] = [-32768, 32767].map((integer) => sequence.round(sequence.valueFor(integer)));
  const span = sequence.round(high - low);
  const ranges = { width: [step, 4 * span], tolerance: [0, span] };
  for (const input of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("input.value"))) {
    const [min, max] = ranges[/** @type {keyof ranges} */ (input.dataset.setting)] ?? [sequence.round(low - span), sequence.round(high + span)];
    Object.assign(input, { min, max, step });
  }
  const words = [unit, sequences.length > 1 && `in ${name}`].filter(Boolean).join(" ");
  for (const element of document.querySelectorAll(".tool-options .unit")) element.textContent = words;
}

/** @param {import("../viewer.js").Viewer} viewer */
export function bindControls(viewer) {
  const inputs = [...document.querySelectorAll("input")].filter((input) => input.dataset.setting);
  /** @param {HTMLInputElement} input */
  const show = (input) => {
    const value = viewer.settings[/** @type {keyof Settings} */ (input.dataset.setting)];
    if (typeof value === "boolean") input.checked = value;
    else if (input !== document.activeElement || input.type === "range") input.value = String(value);
  };
  for (const input of inputs) {
    if (input.type === "number") input.addEventListener("blur", () => show(input));
    input.addEventListener("input", () => {
      const value =
        input.type === "checkbox" ? input.checked : clamp(input.valueAsNumber, Number(input.min), Number(input.max));
      if (!Number.isNaN(value)) viewer.set({ [String(input.dataset.setting)]: value });
    });
  }
  fitToSequence(viewer);
  viewer.on("sequence", () => fitToSequence(viewer));
  viewer.on("settings", () => inputs.forEach(show));
  const showContainer = () => {
    byId("inside").hidden = !viewer.penContainer;
    byId("inside-layer").textContent = `Inside ${listed([viewer.penContainer])}`;
  };
  showContainer();
  viewer.on("pen", showContainer);
  const stored = Object.entries(JSON.parse(localStorage.getItem(STORED_AS) ?? "{}"));
  viewer.set(Object.fromEntries(stored.filter(([name]) => REMEMBERED.includes(name))));
  addEventListener("pagehide", () => localStorage.setItem(STORED_AS, JSON.stringify(viewer.settings, REMEMBERED)));
}
