/** Dice and effort by proposer, as charts and as a table. */

import { drawTrend } from "../charts/trend.js";
import { byId, el, fill } from "../lib/dom.js";
import { counted } from "../lib/wording.js";
import { opening } from "./behind.js";
import { amountText, diceText, EFFORT_TITLES, mainEffort, showWaiting, spreadText } from "./figures.js";

/**
 * @typedef {import("./figures.js").Figures} Figures
 * @typedef {import("./figures.js").Column} Column
 * @typedef {import("./figures.js").Spread} Spread
 * @typedef {Spread & { text: string, whole: string, note: string, description: string, hollow?: boolean, open: () => unknown }} Figure
 *   One mean, as a chart or the table shows it.
 */

/** @param {Column | null} column Null for the scans drawn without AI. */
const columnName = (column) => column?.title ?? "Without AI";

/** What the list behind a figure is narrowed to. @param {Column} column */
const narrowedTo = ({ number, method }) => ({ iteration: number, method });

/** @param {Column} column */
function standingOf({ number, in_use: inUse, accepted }) {
  if (inUse) return "in use";
  if (accepted === null) return number ? "no model of this layer" : "";
  return accepted ? "" : "not adopted";
}

/**
 * @param {Spread} spread
 * @param {{ title: string, column: Column | null, write: (value: number) => string, note: string, open: (title: string) => () => unknown }} about
 * @returns {Figure}
 */
function figure(spread, { title, column, write, note, open }) {
  const [heading, whole] = [`${title}, ${columnName(column).replace(/^./, (first) => first.toLowerCase())}`, spreadText(spread, write)];
  return { ...spread, text: write(spread.mean), whole, note, description: `${heading}: ${whole} (${note})`, open: open(heading) };
}

/** @param {Column} column */
function validationOf(column) {
  if (!column.validation) return null;
  const { dice, assisted } = column.validation;
  const note = `${counted(dice.count, "patient")}${assisted ? ", assisted" : ""}`;
  const open = (/** @type {string} */ title) => opening(title, { chart: "validation", ...narrowedTo(column) }, `Patient's Dice${assisted ? " (assisted)" : ""}`);
  const shown = figure(dice, { title: "Validation Dice", column, write: diceText, note, open });
  return { ...shown, text: shown.text + (assisted ? "*" : ""), hollow: column.accepted === false && !column.in_use };
}

/** @param {Column} column */
function proposalsOf(column) {
  const open = (/** @type {string} */ title) => opening(title, { chart: "proposals", ...narrowedTo(column) }, "Dice (assisted)");
  return column.proposals && figure(column.proposals, { title: "Proposals' Dice (assisted)", column, write: diceText, note: counted(column.proposals.count, "scan"), open });
}

/** @param {Figures} figures @param {string} measure @param {Column | null} column Null for the scans drawn without AI. */
function effortOf(figures, measure, column) {
  const spread = (column?.effort ?? figures.unassisted)[measure];
  const query = { chart: "effort", ...(column && narrowedTo(column)) };
  const open = (/** @type {string} */ title) => opening(title, query, EFFORT_TITLES[figures.simulated && !column ? "contour_cm" : mainEffort(figures)]);
  return spread && figure(spread, { title: EFFORT_TITLES[measure], column, write: amountText, note: counted(spread.count, "scan"), open });
}

/** @param {Figures} figures @param {(column: Column) => Figure | null} figureOf */
function pointsOf(figures, figureOf) {
  return figures.iterations.flatMap((column, at) => {
    const shown = figureOf(column);
    return shown ? [{ ...shown, at }] : [];
  });
}

/** @param {Figures} figures */
export function showTrends(figures) {
  const names = figures.iterations.map(({ number, method }) => String(number || method.split("-")[0] || "none"));
  const validation = pointsOf(figures, validationOf);
  const points = validation.length ? validation : pointsOf(figures, proposalsOf);
  const assisted = figures.iterations.some((column) => column.validation?.assisted);
  fill(byId("dice-title"), points.length && !validation.length ? "Proposals' Dice (assisted)" : `Validation Dice${assisted ? " (* assisted)" : ""}`);
  byId("no-validation").hidden = validation.length > 0 || points.length === 0;
  byId("not-adopted").hidden = !validation.some((point) => point.hollow);
  if (points.length) drawTrend(byId("dice-chart"), { title: "Dice", names, top: 1, points });
  else showWaiting(byId("dice-chart"), "Dice appears after the first iteration, once a validation patient has confirmed slices.");

  const measure = mainEffort(figures);
  const effort = pointsOf(figures, (column) => effortOf(figures, measure, column));
  const unaided = effortOf(figures, measure, null);
  const reference = unaided && { ...unaided, text: `Without AI: ${unaided.text}` };
  fill(byId("effort-title"), EFFORT_TITLES[measure]);
  const axis = figures.simulated ? { title: "% of the contour without AI", top: 100 } : { title: "Minutes" };
  if (effort.length || reference) drawTrend(byId("effort-chart"), { ...axis, names, points: effort, reference });
  else showWaiting(byId("effort-chart"), "This appears once a reader has finished a training scan.");
}

/** @param {Figure | string | null | undefined} content @param {string} row @param {Column | null} column */
function cell(content, row, column) {
  const isFigure = content && typeof content !== "string";
  const element = el("td", { className: "number" }, isFigure ? null : (content ?? "–"));
  if (isFigure) {
    const button = { type: /** @type {const} */ ("button"), className: "figure", ariaLabel: content.description, onclick: content.open };
    element.append(el("button", button, content.whole, el("small", {}, content.note)));
  }
  Object.assign(element.dataset, { row, iteration: column?.number ?? "unassisted" });
  return element;
}

/** @param {Figures} figures */
export function showTable(figures) {
  const columns = [null, ...figures.iterations];
  const measures = figures.simulated ? ["slices_corrected", "contour_cm", "contour_percent"] : ["minutes"];

  /** @param {string} key @param {string} title @param {(column: Column | null) => Figure | string | null | undefined} content */
  const row = (key, title, content) => el("tr", {}, el("th", { scope: "row" }, title), ...columns.map((column) => cell(content(column), key, column)));
  const heading = (/** @type {Column | null} */ column) =>
    el("th", { scope: "col", className: "number" }, columnName(column), column && el("small", { className: column.in_use ? "in-use" : "" }, standingOf(column)));

  byId("made-elsewhere").hidden = !figures.made_elsewhere;
  fill(byId("made-elsewhere"), `Left out: ${counted(figures.made_elsewhere, "scan")} on which this layer began from an imported mask or from another reading.`);
  fill(
    byId("iterations"),
    el("thead", {}, el("tr", {}, el("td"), ...columns.map(heading))),
    el(
      "tbody",
      {},
      row("scans", "Labelled scans trained on", (column) => (column?.scans ? column.scans.toLocaleString() : null)),
      row("slices", "Labelled slices trained on", (column) => (column?.slices ? column.slices.toLocaleString() : null)),
      ...measures.map((measure) => row(measure, EFFORT_TITLES[measure], (column) => effortOf(figures, measure, column))),
      row("validation", "Validation Dice", (column) => column && validationOf(column)),
      row("proposals", "Proposals' Dice (assisted)", (column) => column && proposalsOf(column)),
    ),
  );
}
