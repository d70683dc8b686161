/** Starting comparisons of models, and showing their tables. */

import { onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill, projectApi } from "../lib/dom.js";
import { when } from "../lib/wording.js";
import { loadChoices } from "./choices.js";
import { diceText } from "./versions.js";

const url = () => `${projectApi()}comparisons/`;
const TITLES = ["Parameters", "Steps", "Seconds", "Dice at seen sites", "Dice at unseen sites"];

/** @param {number | null} count */
const countText = (count) => count?.toLocaleString("en", { maximumFractionDigits: 0 }) ?? "–";

/** @param {any} comparison */
function card(comparison) {
  const rows = comparison.rows.map((/** @type {any} */ row) => {
    const figures = [...[row.parameters, row.steps, row.seconds].map(countText), ...[row.seen_dice, row.unseen_dice].map(diceText)];
    return el("tr", {}, el("td", {}, row.model), ...figures.map((text) => el("td", { className: "number" }, text)));
  });
  const head = el("tr", {}, el("th", {}, "Model"), ...TITLES.map((title) => el("th", { className: "number" }, title)));
  return el(
    "section",
    { className: "card stack" },
    el("h2", {}, `Comparison of ${when(comparison.finished_at)}`),
    el("p", { className: "muted" }, comparison.note),
    el("table", {}, el("thead", {}, head), el("tbody", {}, ...rows)),
  );
}

export async function showComparisons() {
  fill(byId("comparisons"), ...(await api("GET", url())).map(card));
}

export function offerComparison() {
  const [dialog, layer, models] = [byId("comparison-dialog", HTMLDialogElement), byId("comparison-layer", HTMLSelectElement), byId("comparison-models")];
  onClick(byId("open-comparison", HTMLButtonElement), async () => {
    const { chosen, offered, descriptions } = await loadChoices();
    /** @param {string} name */
    const box = (name) => el("input", { type: "checkbox", value: name, checked: name === chosen[layer.value] });
    const list = () => fill(models, ...offered[layer.value].map((name) => el("label", { className: "check" }, box(name), descriptions[name])));
    layer.onchange = list;
    list();
    dialog.showModal();
  });
  byId("close-comparison").onclick = () => dialog.close();
  onSubmit(byId("comparison", HTMLFormElement), async (values) => {
    const ticked = [...models.querySelectorAll("input")].filter((input) => input.checked).map((input) => input.value);
    await api("POST", url(), { ...values, models: ticked });
    dialog.close();
    toast("The comparison is starting.");
  });
}
