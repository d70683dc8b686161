/** How far the project has got, and the time left. */

import { drawBars } from "../charts/bars.js";
import { drawCurves } from "../charts/curves.js";
import { byId, el, fill } from "../lib/dom.js";
import { counted } from "../lib/wording.js";
import { opening } from "./behind.js";
import { amountText, diceText, mainEffort, showWaiting } from "./figures.js";

/** @typedef {import("./figures.js").Figures} Figures */

/** @param {number} minutes */
const durationText = (minutes) => (minutes < 120 ? `${amountText(minutes)} min` : `${amountText(minutes / 60)} h`);

/** @param {string} id @param {string} value @param {string} note */
function showHeadline(id, value, note) {
  fill(byId(id), el("strong", {}, value), el("span", { className: "muted" }, note));
}

/** @param {Figures} figures */
function showTimeLeft({ simulated, forecast }) {
  if (simulated) return showHeadline("time-left", "–", "A simulated reader has no times.");
  if (!forecast.readings_left) return showHeadline("time-left", "None", "No whole scan is left to draw.");
  if (!forecast.minutes_left) return showHeadline("time-left", "–", `Needs ${forecast.timed_scans_needed} timed scans; has ${forecast.minutes.length}.`);
  const [low, expected, high] = forecast.minutes_left.map(durationText);
  showHeadline("time-left", expected, `95% interval ${low} to ${high}`);
}

/** @param {Figures} figures */
function showEffortSaved(figures) {
  const measure = mainEffort(figures);
  const timed = figures.iterations.filter((column) => column.effort[measure]);
  const latest = timed.find((column) => column.in_use) ?? timed.at(-1);
  if (!latest) return showHeadline("latest-effort", "–", "No scan has been finished with AI yet.");
  const [{ mean, count }, unaided] = [latest.effort[measure], figures.unassisted[measure]?.mean];
  const basis = `${latest.title}; ${counted(count, "scan")}`;
  if (figures.simulated) return showHeadline("latest-effort", `${amountText(mean)}%`, basis);
  const against = unaided ? `${Math.round(Math.abs(100 - (100 * mean) / unaided))}% ${mean <= unaided ? "less" : "more"} than without AI` : "no baseline yet";
  showHeadline("latest-effort", durationText(mean), `${basis}; ${against}`);
}

/** @param {Figures} figures */
function showInUse({ in_use: used, iterations }) {
  if (used.dice === null) {
    const earlier = iterations.some((column) => column.validation);
    return showHeadline("latest-dice", "–", `${used.title}; not measured ${earlier ? "since the last change" : "yet"}`);
  }
  showHeadline("latest-dice", used.dice.toFixed(3), `${used.title}; ${counted(used.patients, "patient")}${used.assisted ? "; assisted" : ""}`);
  const labels = Object.entries(used.label_dice).map(([name, dice]) => `${name} ${diceText(dice)}`);
  if (labels.length > 1) byId("latest-dice").append(el("small", {}, labels.join(", ")));
}

/** @param {Figures} figures */
export function showProgress(figures) {
  const { statuses, baseline_picked: picked, baseline_waiting: waiting } = figures.progress;
  const total = statuses.reduce((sum, { key, scans }) => sum + (key === "excluded" ? 0 : scans), 0);
  const finished = statuses.find(({ key }) => key === "finished")?.scans ?? 0;
  showHeadline("scans-finished", `${finished.toLocaleString()} of ${total.toLocaleString()}`, `${counted(figures.iterations.filter(({ number }) => number).length, "iteration")} so far`);
  showInUse(figures);
  showEffortSaved(figures);
  showTimeLeft(figures);

  const present = statuses.filter(({ scans }) => scans);
  const all = present.reduce((sum, { scans }) => sum + scans, 0);
  const bars = present.map(({ key, name, scans }) => ({ name, share: scans / all, text: counted(scans, "scan"), open: opening(name, { chart: "status", status: key }) }));
  drawBars(byId("statuses"), bars);
  fill(byId("baseline-state"), picked ? `${counted(picked, "scan")} picked, ${waiting} still to draw.` : "None picked yet.");
  byId("baseline-scans").hidden = !picked;
}

/** @param {import("./figures.js").Fit} fit @param {number} position */
function fitRow(fit, position) {
  const parameters = Object.entries(fit.parameters).map(([name, value]) => `${name} ${value.toPrecision(3)}`);
  const criteria = [fit.aic.toFixed(1), fit.bic.toFixed(1), ...[fit.kolmogorov_smirnov, fit.cramer_von_mises, fit.anderson_darling].map((value) => value?.toFixed(3) ?? "…")];
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, fit.name, position === 0 && el("span", { className: "badge good" }, "used"), el("small", {}, parameters.join(", "))),
    ...criteria.map((text) => el("td", { className: "number" }, text)),
  );
}

/** @param {Figures} figures */
export function showForecast({ simulated, forecast }) {
  const { minutes, fits, curves } = forecast;
  byId("forecast").hidden = simulated;
  byId("fits").hidden = !fits.length;
  if (!fits.length) return showWaiting(byId("times-chart"), `The forecast appears once ${forecast.timed_scans_needed} training scans have been finished and timed.`);
  const open = opening("The times behind the forecast", { chart: "forecast" }, "Minutes");
  const steps = minutes.flatMap((time, rank) => [[time, rank / minutes.length], [time, (rank + 1) / minutes.length]]);
  const fitted = fits.map(({ name }, position) => ({ name, points: curves[position], open }));
  drawCurves(byId("times-chart"), { across: "Minutes", up: "Share of scans finished", curves: [{ name: `The latest ${minutes.length} scans`, points: steps, open }, ...fitted] });
  fill(byId("fit-rows"), ...fits.map(fitRow));
  const sampled = forecast.sampled_scans_left ? ` It leaves out ${counted(forecast.sampled_scans_left, "validation or test scan")}, where only a few slices are drawn.` : "";
  fill(byId("forecast-note"), `The forecast covers ${counted(forecast.readings_left, "reading")} of whole scans, at the pace of these times.${sampled}`);
}
