/** Decision support in the viewer: the reader's call, the suggestion, and the burden of disease. */

import { api } from "../lib/api.js";
import { addStyles } from "../lib/dom.js";
import { addBurdenPanel } from "./burden.js";
import { addClassPanel } from "./calling.js";

/** @param {import("../viewer/viewer.js").Viewer} viewer */
export async function install(viewer) {
  addStyles("diagnosis");
  const state = await api("GET", `/api/scans/${viewer.scan.id}/diagnosis/`);
  if (state.classes.length > 0) addClassPanel(viewer, state);
  addBurdenPanel(viewer, state);
}
