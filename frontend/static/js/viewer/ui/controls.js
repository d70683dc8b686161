/** Ties each input that has a `data-setting` to that setting. */

import { byId } from "../../lib/dom.js";
import { clamp } from "../core/geometry.js";
import { listed } from "../wording.js";

/** @typedef {import("../settings.js").Settings} Settings */

const STORED_AS = "contourloop-viewer-settings";
// Limits on what the brush paints are not carried to the next scan, where they would come as a surprise.
const REMEMBERED = ["filled", "opacity", "crosshairs", "brushMm", "fingerDraws", "huMin", "huMax", "tolerance"];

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
  viewer.on("settings", () => inputs.forEach(show));
  const showContainer = () => {
    byId("inside").hidden = !viewer.penContainer;
    byId("inside-layer").textContent = `Inside ${listed([viewer.penContainer])}`;
  };
  showContainer();
  viewer.on("pen", showContainer);
  viewer.set(JSON.parse(localStorage.getItem(STORED_AS) ?? "{}"));
  addEventListener("pagehide", () => localStorage.setItem(STORED_AS, JSON.stringify(viewer.settings, REMEMBERED)));
}
