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
  return version.accepted ? badge("Replaced") : badge("Scored worse", "warning");
}

/** @param {any} version */
function notes(version) {
  const sentences = [...(version.validation_dice === null ? ["No validation patient was confirmed."] : []), ...version.notes];
  return el("details", {}, el("summary", {}, counted(sentences.length, "note")), sentences.join(" "));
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
    el("td", shared, iteration.scans ? `${counted(iteration.slices, "slice")} of ${counted(iteration.scans, "scan")}` : "Other scans"),
  ];
  return iteration.versions.map((/** @type {any} */ version, /** @type {number} */ position) =>
    el(
      "tr",
      {},
      ...(position === 0 ? heading : []),
      el("td", { className: "nowrap" }, version.layer),
      el("td", { className: "nowrap" }, version.model, el("div", { className: "muted" }, counted(version.steps, "step"))),
      el("td", { className: "number" }, version.assisted && badge("assisted", "warning"), " ", diceText(version.validation_dice)),
      el("td", { className: "number" }, diceText(version.previous_dice)),
      el("td", {}, outcome(version)),
      el("td", { className: "muted" }, notes(version)),
      el("td", { className: "number nowrap" }, ...(onUse ? actions(version, onUse) : [])),
    ),
  );
}
