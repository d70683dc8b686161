/** The masks and the MIP slab. */

import { byId } from "../../lib/dom.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

const SLAB_MM = 10;

/** @param {Viewer} viewer */
export function addDisplay(viewer) {
  const { settings } = viewer;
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
