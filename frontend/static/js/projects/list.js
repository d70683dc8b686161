/** The list of projects, from which one is created. */

import { onClick, onSubmit } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, pageData } from "../lib/dom.js";
import { newLayer } from "./fields.js";
import { editLayers } from "./layer-editor.js";
import { offerLeaving } from "./leaving.js";

const dialog = byId("dialog", HTMLDialogElement);
const preset = byId("preset", HTMLSelectElement);
/** @type {import("./fields.js").Layer[]} */
let layers = [];

function takePreset() {
  layers = pageData("presets")[preset.value] ?? [newLayer([])];
  editLayers(byId("layers"), layers);
}

takePreset();
offerLeaving();
preset.addEventListener("change", takePreset);
byId("new").addEventListener("click", () => dialog.showModal());
byId("cancel").addEventListener("click", () => dialog.close());
byId("add-layer").addEventListener("click", () => {
  layers.push(newLayer(layers));
  editLayers(byId("layers"), layers);
});
onSubmit(byId("create", HTMLFormElement), async ({ name, purpose, hide_file_names }) => {
  const project = await api("POST", "/api/projects/", { name, layers, hide_file_names, assist_held_out: purpose === "cohort" });
  location.assign(`/projects/${project.id}/import/`);
});

const demo = document.getElementById("demo");
if (demo instanceof HTMLButtonElement) {
  onClick(demo, async () => location.assign(`/projects/${(await api("POST", "/api/demo/")).id}/`));
}
