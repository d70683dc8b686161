/** Adds the engine's regions, its heat map and the findings panel to the viewer. */

import { addStyles } from "../lib/dom.js";
import { Findings } from "./findings.js";
import { addHeatMap } from "./heat-map.js";
import { Regions } from "./regions.js";

/** @param {import("../viewer/viewer.js").Viewer} viewer */
export async function install(viewer) {
  addStyles("guidance");
  const { mine, status, ai_layers: assisted } = viewer.reading;
  const main = viewer.layers.filter((layer) => layer.main).map(({ name }) => name);
  const guided = main.filter((name) => mine && status === "open" && assisted.includes(name));
  const regions = await Regions.load(viewer, guided);
  if (regions) addHeatMap(viewer, regions.layers, regions.controls);
  await new Findings(viewer, main).load();
}
