/** A reviewer's view of several readings of one scan: their differences, their agreement, and merging them. */

import { attempt, onClick } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { followJob } from "../lib/jobs.js";
import { tableRow } from "../lib/table.js";
import { fetchMarks } from "../viewer/transfer.js";
import { mayEndReadings, score } from "./wording.js";

/** @typedef {import("../viewer/viewer.js").Viewer} Viewer */
/** @typedef {{first: number, second: number, first_reader: string, second_reader: string, layer: string, dice: number | null, kappa: number | null}} Agreement */

/** @param {Viewer} viewer */
function differenceChoice(viewer) {
  const others = viewer.readings.filter((reading) => reading.id !== viewer.reading.id);
  const options = others.map(({ id, reader, source }) => el("option", { value: String(id) }, reader ?? `The ${source} mask`));
  const choice = el("select", {}, el("option", { value: "" }, "Nothing"), ...options);
  const legend = el("small", { hidden: true }, "Blue: that one has a label, or another label, here. Pink: only this one has.");
  choice.onchange = () =>
    attempt(async () => {
      const chosen = choice.value;
      const slices = chosen ? await fetchMarks(Number(chosen)) : null;
      if (chosen === choice.value) viewer.compare(slices);
      legend.hidden = !choice.value;
      choice.blur();
    });
  return others.length > 0 && el("label", { className: "field" }, "Show the difference from", choice, legend);
}

/** @param {Agreement[]} agreements */
function agreementTable(agreements) {
  const layers = [...new Set(agreements.map((agreement) => agreement.layer))];
  const groups = layers.flatMap((layer) => [
    el("tr", {}, ...[layer, "Dice", "Kappa"].map((name) => el("th", {}, name))),
    ...agreements
      .filter((pair) => pair.layer === layer)
      .map((pair) => tableRow(`${pair.first_reader}, ${pair.second_reader}`, score(pair.dice), score(pair.kappa))),
  ]);
  return el("table", { ariaLabel: "Agreement" }, el("tbody", {}, ...groups));
}

/** @param {Viewer} viewer @param {number} readers @param {() => Promise<string[]>} stillReading */
function mergeControls(viewer, readers, stillReading) {
  const running = el("div");
  /** @param {string} method @param {string} name */
  const button = (method, name) =>
    onClick(el("button", {}, name), async () => {
      const names = await stillReading();
      if (!mayEndReadings(names)) return;
      const body = { method, end_readings: names.length > 0 };
      const job = await followJob(await api("POST", `/api/scans/${viewer.scan.id}/consensus/`, body), running);
      location.assign(`/scans/${viewer.scan.id}/?reading=${job.result.reading}&slice=${viewer.cursor[0]}`);
    });
  return [
    el("p", { className: "muted" }, "Merge the readings into the ground truth. Voxels with no majority become unsure."),
    el("p", { className: "row" }, button("majority", "Majority"), readers > 2 && button("staple", "STAPLE")),
    running,
  ];
}

/** @param {Viewer} viewer @param {HTMLElement} section @param {() => Promise<string[]>} stillReading */
export async function showComparison(viewer, section, stillReading) {
  const choice = differenceChoice(viewer);
  fill(section, choice);
  if (!choice) return;
  /** @type {Agreement[]} */
  const agreements = await api("GET", `/api/scans/${viewer.scan.id}/agreement/`);
  const readers = new Set(agreements.flatMap(({ first, second }) => [first, second])).size;
  if (readers) section.append(agreementTable(agreements), ...mergeControls(viewer, readers, stillReading));
}
