/** The windows that the open sequence offers, and what is remembered of them for the project. */

import { byId, el, fill } from "../../lib/dom.js";
import { PRESETS, sameWindow } from "../core/windows.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {{name: string, fixed?: import("../core/windows.js").GreyWindow}} Choice Without `fixed`, it fits the slice. */

/** Only Hounsfield units have tissue windows. @param {Viewer} viewer @returns {Choice[]} */
function choicesOf({ sequence }) {
  if (sequence.unit === "HU") return PRESETS.map(({ name, width, level }) => ({ name, fixed: { width, level } }));
  return [{ name: "Automatic", fixed: sequence.usual }, { name: "This slice's" }];
}

/** @param {Viewer} viewer */
function addPresets(viewer) {
  const select = byId("presets", HTMLSelectElement);
  /** @param {number} place */
  const choose = (place) => {
    const [{ fixed }, [slice]] = [choicesOf(viewer)[place], viewer.cursor];
    viewer.set(fixed ?? (viewer.voxels.has(slice) ? viewer.sequence.windowOver(slice) : {}));
  };
  const showChosen = () => {
    const place = choicesOf(viewer).findIndex(({ fixed }) => fixed && sameWindow(fixed, viewer.settings));
    select.selectedIndex = place < 0 ? select.length - 1 : place;
  };
  /** @type {string | null} */
  let listedUnit = null;
  const list = () => {
    if (listedUnit === viewer.sequence.unit) return;
    listedUnit = viewer.sequence.unit;
    const labels = choicesOf(viewer).map(({ name }) => `${name} window`);
    fill(select, ...labels.map((label) => el("option", {}, label)), el("option", { hidden: true }, "Custom window"));
    PRESETS.forEach((_, place) => viewer.commands.delete(`preset-${place + 1}`));
    labels.forEach((label, place) =>
      viewer.addCommand({ id: `preset-${place + 1}`, label, key: String(place + 1), group: "Display", run: () => choose(place) }),
    );
    showChosen();
  };
  list();
  viewer.on("sequence", list);
  viewer.on("settings", showChosen);
  select.addEventListener("change", () => {
    choose(select.selectedIndex);
    select.blur(); // The keys go back to the image.
  });
}

/** A window that was only looked through is not kept, or the next scan would be confirmed in it. @param {Viewer} viewer */
function rememberForProject(viewer) {
  const { preferences, settings } = viewer;
  const box = byId("keep-window", HTMLInputElement);
  let kept = preferences.read().window;
  viewer.on("settings", () => {
    byId("keep-window-label").hidden = viewer.sequence.unit !== "HU";
    box.checked = Boolean(kept && sameWindow(kept, settings));
  });
  box.addEventListener("change", () => {
    kept = box.checked ? { width: settings.width, level: settings.level } : undefined;
    preferences.write({ window: kept });
  });
  byId("tool-options").addEventListener("input", ({ target }) => {
    const { lowest, highest, tolerance } = settings;
    const limits = { lowest, highest, tolerance };
    const isLimit = String(/** @type {HTMLElement} */ (target).dataset.setting) in limits;
    if (isLimit && viewer.sequence.unit === "HU") preferences.write({ limits });
  });
}

/** @param {Viewer} viewer */
export function addWindows(viewer) {
  addPresets(viewer);
  rememberForProject(viewer);
}
