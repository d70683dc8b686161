/** Adds the engine's regions, its heat map and the findings panel to the viewer. */

import { addStyles } from "../lib/dom.js";
import { Findings } from "./findings.js";
import { addHeatMap } from "./heat-map.js";
import { Regions } from "./regions.js";

const LESIONS = "lesions";

/** @param {import("../viewer/viewer.js").Viewer} viewer */
export async function install(viewer) {
  if (!viewer.marks.layers.includes(LESIONS)) return;
  addStyles("guidance");
  const { mine, status, ai_layers: assisted } = viewer.reading;
  const regions = mine && status === "open" && assisted.includes(LESIONS) ? await Regions.load(viewer, LESIONS) : null;
  if (regions) addHeatMap(viewer, regions.controls);
  await new Findings(viewer).load();
}
