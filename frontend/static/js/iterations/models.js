/** The page of iterations and the model versions they made. */

import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { badge, byId, counted, el, fill, projectApi, when } from "../lib/dom.js";
import { watchJobs } from "../lib/jobs.js";

const form = document.querySelector("form#train");

/** @param {number | null} dice */
const diceText = (dice) => dice?.toFixed(3) ?? "–";

/** @param {any} version */
function outcome(version) {
  if (version.active) return badge("In use", "good");
  return version.accepted ? badge("Replaced") : badge("Worse, not used", "warning");
}

/** @param {any} version */
function useButton(version) {
  return onClick(el("button", { className: "small" }, "Use this"), async () => {
    await api("POST", `${projectApi()}models/${version.id}/activate/`);
    await refresh();
  });
}

/** @param {any} iteration */
function rowsOf(iteration) {
  const shared = { rowSpan: iteration.versions.length, className: "nowrap" };
  const heading = [
    el("td", shared, el("strong", {}, iteration.number), el("div", { className: "muted" }, when(iteration.finished_at))),
    el("td", shared, `${counted(iteration.slices, "slice")} of ${counted(iteration.scans, "scan")}`),
  ];
  return iteration.versions.map((/** @type {any} */ version, /** @type {number} */ position) =>
    el(
      "tr",
      {},
      ...(position === 0 ? heading : []),
      el("td", { className: "nowrap" }, version.layer),
      el("td", { className: "number" }, version.assisted && badge("assisted", "warning"), " ", diceText(version.validation_dice)),
      el("td", { className: "number" }, diceText(version.previous_dice)),
      el("td", {}, outcome(version)),
      el("td", { className: "muted" }, version.validation_dice === null && "No validation patient was confirmed. ", version.notes.join(" ")),
      el("td", {}, form && !version.active && useButton(version)),
    ),
  );
}

/** @param {number | null} slices */
function nextText(slices) {
  if (slices === null) return "Iterations start only on request.";
  return slices ? `The next iteration starts by itself after ${counted(slices, "more slice")}.` : "The next iteration is due.";
}

async function refresh() {
  const state = await api("GET", `${projectApi()}iterations/`);
  fill(byId("next"), `${counted(state.training_slices, "training slice")} confirmed. ${nextText(state.slices_until_due)}`);
  fill(byId("versions"), ...state.iterations.flatMap(rowsOf));
  byId("table").hidden = state.iterations.length === 0;
  byId("none").hidden = state.iterations.length > 0;
}

if (form instanceof HTMLFormElement) {
  onSubmit(form, async (values) => {
    await api("POST", `${projectApi()}iterations/`, values);
    toast("The iteration is starting.");
  });
}
attempt(refresh);
attempt(() => watchJobs(byId("jobs"), { onChange: refresh }));
