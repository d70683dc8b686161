/** Decision support in the viewer: the reader's call, the suggestion, and the burden of disease. */

import { api } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { addBurdenPanel } from "./burden.js";
import { addClassPanel } from "./calling.js";

/** @param {import("../viewer/viewer.js").Viewer} viewer */
export async function install(viewer) {
  document.head.append(el("link", { rel: "stylesheet", href: new URL("../../css/diagnosis.css", import.meta.url).href }));
  const state = await api("GET", `/api/scans/${viewer.scan.id}/diagnosis/`);
  if (state.classes.length > 0) addClassPanel(viewer, state);
  addBurdenPanel(viewer, state);
}
