/** Windows, masks and the MIP slab. */

import { byId } from "../../lib/dom.js";
import { PRESETS, windowOver } from "../settings.js";
import { commandButton } from "../ui/buttons.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

const SLAB_MM = 10;

/** Uncalibrated values have no tissue windows, only their own range. @param {Viewer} viewer */
function addPresets(viewer) {
  const { settings } = viewer;
  const presets = viewer.scan.calibrated
    ? PRESETS
    : [{ name: "Full range", width: settings.width, level: settings.level }];
  presets.forEach(({ name, width, level }, place) => {
    const id = `preset-${place + 1}`;
    const run = () =>
      viewer.set(viewer.scan.calibrated ? { width, level } : windowOver(viewer.voxels.slice(viewer.cursor[0])));
    viewer.addCommand({ id, label: `${name} window`, key: String(place + 1), group: "Display", run });
    const button = commandButton(id, {}, name);
    byId("presets").append(button);
    viewer.on("settings", () => (button.ariaPressed = String(settings.width === width && settings.level === level)));
  });
}

/** @param {Viewer} viewer */
export function addDisplay(viewer) {
  const { settings } = viewer;
  addPresets(viewer);
  const commands = [
    {
      id: "masks",
      label: "Show or hide the masks",
      key: "v",
      run: () => viewer.set({ masksShown: !settings.masksShown }),
    },
    { id: "fill", label: "Fill or outline", key: "Shift+V", run: () => viewer.set({ filled: !settings.filled }) },
    { id: "mip", label: "MIP slab", key: "m", run: () => viewer.set({ slabMm: settings.slabMm ? 0 : SLAB_MM }) },
  ];
  for (const command of commands) viewer.addCommand({ ...command, group: "Display" });
  viewer.on("settings", () => (byId("mip").ariaPressed = String(settings.slabMm > 0)));
  viewer.on("cine", (playing) => (byId("cine").ariaPressed = String(playing)));
}
