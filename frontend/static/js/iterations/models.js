/** The Models page. */

import { attempt, onSubmit, toast } from "../lib/actions.js";
import { api, request } from "../lib/api.js";
import { byId, fill, projectApi } from "../lib/dom.js";
import { watchJobs } from "../lib/jobs.js";
import { counted } from "../lib/wording.js";
import { loadChoices, showChoices } from "./choices.js";
import { offerComparison, showComparisons } from "./comparisons.js";
import { recipeCard, rowInUse, rowsOf } from "./versions.js";

const isLead = document.querySelector("form#train") !== null;

/** @param {number | null} slices */
function nextText(slices) {
  if (slices === null) return "Iterations start only on request.";
  return slices ? `The next iteration starts by itself after ${counted(slices, "more slice")}.` : "The next iteration is due.";
}

/** Only a worker knows its device, so it comes from the latest training. @param {any[]} iterations */
function deviceText(iterations) {
  const trained = iterations.filter((each) => each.scans && each.versions[0]?.device).sort((a, b) => b.number - a.number);
  return trained.length ? `Last trained on: ${trained[0].versions[0].device}.` : "";
}

let shownRecipes = "";

/** Redrawn only when one has changed, so that an open one stays open while a job runs. @param {any[]} inUse */
function showRecipes(inUse) {
  const recipes = JSON.stringify(inUse.map(({ layer, recipe }) => [layer, recipe]));
  if (recipes === shownRecipes) return;
  shownRecipes = recipes;
  const cards = inUse.map(({ layer, recipe }) => recipeCard(layer, recipe));
  fill(byId("recipes"), ...cards);
  byId("recipes").hidden = !cards.some(Boolean);
}

async function showIterations() {
  const [state] = await Promise.all([api("GET", `${projectApi()}iterations/`), isLead && showComparisons()]);
  fill(byId("next"), `${counted(state.training_slices, "training slice")} confirmed. ${nextText(state.slices_until_due)}`);
  fill(byId("device"), deviceText(state.iterations));
  fill(byId("versions"), ...state.iterations.flatMap((/** @type {any} */ iteration) => rowsOf(iteration, isLead ? refresh : null)));
  fill(byId("in-use"), ...state.in_use.map(rowInUse));
  showRecipes(state.in_use);
  byId("table").hidden = state.iterations.length === 0;
  byId("none").hidden = state.iterations.length > 0;
}

async function refresh() {
  const [choices] = await Promise.all([loadChoices(), showIterations()]);
  showChoices(choices, isLead ? refresh : null);
}

function offerImport() {
  const [button, input] = [byId("import", HTMLButtonElement), byId("model-file", HTMLInputElement)];
  button.onclick = () => input.click();
  input.onchange = () =>
    attempt(async () => {
      const body = new FormData();
      for (const file of input.files ?? []) body.append("file", file);
      input.value = "";
      await request(`${projectApi()}models/import/`, { method: "POST", body });
      toast("The model is being checked.");
    }, button);
}

if (isLead) {
  onSubmit(byId("train", HTMLFormElement), async (values) => {
    await api("POST", `${projectApi()}iterations/`, values);
    toast("The iteration is starting.");
  });
  offerComparison();
  offerImport();
}
attempt(refresh);
attempt(() => watchJobs(byId("jobs"), { onChange: showIterations }));
