/** The panel in which a reader gives the scan a class, and only then sees the classifier's suggestion. */

import { attempt, onClick } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { badge, el, fill } from "../lib/dom.js";
import { HeatOverlay } from "./heat.js";
import { figureTable, note, work } from "./parts.js";

/** @type {Record<string, "good" | "warning" | "bad">} */
const TONES = { low: "good", moderate: "warning", high: "bad" };

/** @param {number | undefined} share */
const percent = (share) => (share === undefined ? "–" : `${Math.round(100 * share)}%`);

/** @param {any[]} cases */
function similarCases(cases) {
  const link = (/** @type {any} */ each) => el("a", { href: `/scans/${each.scan}/`, target: "_blank" }, each.name);
  return figureTable(["Most alike", "Class"], cases.map((each) => [each.scan ? link(each) : each.name, each.label]));
}

/** The first call is kept for good, so arrow keys only move among the classes, and Space chooses. @param {KeyboardEvent} event */
function moveWithoutChoosing(event) {
  const step = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const radios = [.../** @type {Element} */ (event.currentTarget).querySelectorAll("input")];
  radios.at((radios.findIndex((radio) => radio === event.target) + step) % radios.length)?.focus();
}

/** @param {import("../viewer/viewer.js").Viewer} viewer @param {any} state */
export function addClassPanel(viewer, state) {
  const url = `/api/scans/${viewer.scan.id}/diagnosis/`;
  const [calls, advice, working] = [el("section", { className: "calls", role: "radiogroup", ariaLabel: "Class" }), el("section"), el("section")];
  const [shares, heatControls] = [el("div"), el("section")];
  const heat = new HeatOverlay(viewer);

  /** @param {object} body */
  async function ask(body) {
    await work(working, `${url}suggestion/`, body);
    show(await api("GET", url));
  }

  /** @param {{name: string, hint: string}} each */
  function choice({ name, hint }) {
    const onchange = () => attempt(async () => show(await viewer.write({ method: "PUT", url, body: { name }, what: "Your class" }).catch(undo)));
    return el("label", { title: hint }, el("input", { type: "radio", name: "class", value: name, onchange }), ` ${name}`);
  }

  /** A call that was not saved must not look as if it were. @param {Error} error */
  function undo(error) {
    show(state);
    throw error;
  }

  function showSlice() {
    if (!state.suggestion) return;
    const { classifier, probabilities, slices } = state.suggestion;
    const [index] = viewer.cursor;
    const map = heat.maps.get(index);
    const own = slices[index] ?? map?.probabilities;
    const columns = viewer.scan.shape[0] > 1 ? 3 : 2;
    /** @type {string[][]} */
    const rows = classifier.classes.map((/** @type {string} */ name, /** @type {number} */ n) => [name, percent(probabilities[n]), percent(own?.[n])]);
    fill(shares, figureTable(["", "Scan", `Slice ${index + 1}`].slice(0, columns), rows.map((row) => row.slice(0, columns))));
    const suggested = classifier.classes[probabilities.indexOf(Math.max(...probabilities))];
    if (state.no_heat_map) fill(heatControls, note(state.no_heat_map));
    else if (map) fill(heatControls, heat.toggle, note(`${map.method}: where this slice speaks for ${suggested}. It is not a mask.`));
    else fill(heatControls, onClick(el("button", {}, "Heat map of this slice"), () => ask({ index })));
  }

  function suggestionParts() {
    const { classifier, level, risk, standing, similar, slices } = state.suggestion;
    /** @param {string} index */
    const riskOf = (index) => classifier.positive.reduce((/** @type {number} */ sum, /** @type {number} */ n) => sum + slices[index][n], 0);
    const [riskiest] = Object.keys(slices).sort((a, b) => riskOf(b) - riskOf(a));
    return [
      el("div", { className: "row spread" }, badge(`${level} risk, ${risk.toFixed(2)}`, TONES[level]), badge("Research use only")),
      shares,
      viewer.scan.shape[0] > 1 && el("button", { onclick: () => viewer.goTo(Number(riskiest)) }, "Go to the riskiest slice"),
      heatControls,
      similarCases(similar),
      note(`${classifier.title}, AUC ${classifier.auc.toFixed(2)} (borders alone ${classifier.border_auc.toFixed(2)}). ${classifier.caveat} ${standing}`),
      note(`Your first call, ${state.call.first}, is kept. You may still change your class.`),
    ];
  }

  /** @param {any} latest */
  function show(latest) {
    state = latest;
    for (const radio of calls.querySelectorAll("input")) radio.checked = radio.value === state.call?.final;
    heat.show(state.heat_maps);
    if (state.suggestion) fill(advice, ...suggestionParts());
    else if (state.no_suggestion) fill(advice, note(state.no_suggestion));
    else if (!state.call) fill(advice, note("Make your own call to see the classifier's suggestion."));
    else fill(advice, onClick(el("button", {}, "Show the suggestion"), () => ask({})));
    showSlice();
  }

  fill(calls, ...state.classes.map(choice));
  calls.addEventListener("keydown", moveWithoutChoosing);
  viewer.addPanel({ id: "class", title: "Class" }).append(el("div", { className: "diagnosis" }, calls, advice, working));
  viewer.on("moved", showSlice);
  show(state);
}
