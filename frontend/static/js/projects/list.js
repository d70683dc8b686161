/** The list of projects, from which one is created. */

import { attempt, onClick, onSubmit } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, pageData } from "../lib/dom.js";
import { newLayer } from "./fields.js";
import { editLayers } from "./layer-editor.js";
import { offerLeaving } from "./leaving.js";

const dialog = byId("dialog", HTMLDialogElement);
const preset = byId("preset", HTMLSelectElement);
const dataSet = byId("data-set", HTMLInputElement);
/** @type {import("./fields.js").Layer[]} */
let layers = [];

function takePreset() {
  dataSet.value = "";
  layers = pageData("presets")[preset.value] ?? [newLayer([])];
  editLayers(byId("layers"), layers);
}

/** @param {File} file */
async function takeDataSet(file) {
  try {
    layers = [await api("POST", "/api/data-set-layer/", { text: await file.text() })];
  } catch (error) {
    dataSet.value = "";
    throw error;
  }
  preset.value = "";
  editLayers(byId("layers"), layers);
}

takePreset();
offerLeaving();
preset.addEventListener("change", takePreset);
dataSet.addEventListener("change", () => [...(dataSet.files ?? [])].forEach((file) => attempt(() => takeDataSet(file))));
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
