/** The table of iterations and the model versions they made. */

import { onClick } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { badge, el, projectApi } from "../lib/dom.js";
import { counted, when } from "../lib/wording.js";

/** @param {number | null} dice */
export const diceText = (dice) => dice?.toFixed(3) ?? "–";

/** @param {any} version */
function outcome(version) {
  if (version.active) return badge("In use", "good");
  return version.accepted ? badge("Replaced") : badge("Not adopted", "warning");
}

/** @param {any} version */
function notes(version) {
  const details = el("details", {}, el("summary", {}, counted(version.notes.length, "note")), version.notes.join(" "));
  return [version.verdict && el("div", {}, version.verdict), details];
}

/** @param {any} version */
function training({ steps, total_steps: total }) {
  return total > steps ? `${counted(steps, "step")}, ${total.toLocaleString()} in all` : counted(steps, "step");
}

/** @param {string} layer @param {Record<string, string>} recipe Empty unless a model is in use. */
export function recipeCard(layer, recipe) {
  const rows = Object.entries(recipe).map(([heading, words]) => el("tr", {}, el("td", { className: "muted nowrap" }, heading), el("td", {}, words)));
  return rows.length > 0 && el("details", { className: "card" }, el("summary", {}, `Recipe of the ${layer} model`), el("table", {}, el("tbody", {}, ...rows)));
}

/** A row of the table of what proposes each layer now. @param {any} used */
export function rowInUse({ layer, title, dice, label_dice: byLabel, patients, assisted }) {
  const labels = Object.entries(byLabel).map(([name, value]) => `${name} ${diceText(value)}`);
  const detail = patients ? [counted(patients, "patient"), ...(labels.length > 1 ? labels : [])].join(" · ") : "Not measured yet";
  return el(
    "tr",
    {},
    el("td", {}, layer),
    el("td", {}, title),
    el("td", { className: "number" }, assisted && badge("assisted", "warning"), " ", diceText(dice)),
    el("td", { className: "muted" }, detail),
  );
}

/** @param {any} version @param {() => Promise<void>} onUse */
function actions(version, onUse) {
  const url = `${projectApi()}models/${version.id}/`;
  const use = onClick(el("button", { className: "small" }, "Use this"), async () => {
    await api("POST", `${url}activate/`);
    await onUse();
  });
  return [!version.active && use, " ", el("a", { href: `${url}archive/` }, "Export")];
}

/** @param {any} iteration @param {(() => Promise<void>) | null} onUse Null for those who may only look. */
export function rowsOf(iteration, onUse) {
  const shared = { rowSpan: iteration.versions.length, className: "nowrap" };
  const heading = [
    el("td", shared, el("strong", {}, iteration.number), el("div", { className: "muted" }, when(iteration.finished_at))),
  ];
  return iteration.versions.map((/** @type {any} */ version, /** @type {number} */ position) =>
    el(
      "tr",
      {},
      ...(position === 0 ? heading : []),
      el("td", { className: "nowrap" }, version.layer),
      el("td", { className: "nowrap" }, iteration.scans ? `${counted(version.slices, "slice")} of ${counted(version.scans, "scan")}` : "Other scans"),
      el("td", { className: "nowrap" }, version.model, el("div", { className: "muted" }, training(version))),
      el("td", { className: "number" }, version.assisted && badge("assisted", "warning"), " ", diceText(version.validation_dice)),
      el("td", { className: "number" }, diceText(version.previous_dice)),
      el("td", {}, outcome(version)),
      el("td", { className: "muted" }, ...notes(version)),
      el("td", { className: "number nowrap" }, ...(onUse ? actions(version, onUse) : [])),
    ),
  );
}
