/** The panel of what the masks measure, and of the severity score. */

import { onClick } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { onChosen } from "../lib/choosing.js";
import { el, fill } from "../lib/dom.js";
import { figureTable, note, work } from "./parts.js";
import { histogram, solid } from "./pictures.js";

/** @typedef {import("../viewer/viewer.js").Viewer} Viewer */

const SCORES = ["0: none", "1: under 5%", "2: 5–25%", "3: 26–49%", "4: 50–75%", "5: over 75%"];
const ZONES = ["whole", "upper", "middle", "lower"];

/** @param {number | null} value */
const written = (value, digits = 1) => value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "–";
/** @param {number[]} scores */
const total = (scores) => `${scores.reduce((sum, score) => sum + score)} of 25`;

/** @param {Viewer} viewer @param {{lobes: (number | null)[], lobe_names: string[]}} state */
function severity(viewer, { lobes, lobe_names: names }) {
  const sum = el("strong");
  const url = `/api/scans/${viewer.scan.id}/severity/`;
  const selects = names.map((name) => el("select", { ariaLabel: `${name} lobe` }, el("option", {}, "–"), ...SCORES.map((text) => el("option", {}, text))));
  const showSum = () => fill(sum, lobes.includes(null) ? "–" : total(lobes.map(Number)));
  let [byMouse, unanswered] = [false, 0];
  /** @param {(number | null)[]} scores */
  function show(scores) {
    for (const [lobe, select] of selects.entries()) if (scores[lobe] !== lobes[lobe]) select.selectedIndex = (scores[lobe] ?? -1) + 1;
    lobes = scores;
    showSum();
  }
  const rows = selects.map((select, lobe) => {
    select.selectedIndex = (lobes[lobe] ?? -1) + 1;
    onChosen(select, async () => {
      // After a choice with the mouse, an arrow key is meant for the slices.
      if (byMouse) select.blur();
      const [before, score] = [lobes[lobe], select.selectedIndex ? select.selectedIndex - 1 : null];
      lobes[lobe] = score;
      showSum();
      unanswered++;
      try {
        const saved = await viewer.write({ method: "PATCH", url, body: { lobe, score }, what: "A severity score" });
        if (unanswered === 1) show(saved.lobes); // With what another tab has scored.
      } catch (error) {
        lobes[lobe] = before;
        showSum();
        throw error;
      } finally {
        unanswered--;
      }
    });
    return [names[lobe], select];
  });
  showSum();
  const watching = { onpointerdown: () => (byMouse = true), onkeydown: () => (byMouse = false) };
  return el("section", watching, figureTable(["Severity score", sum], rows));
}

/** A table for each layer. @param {{layer: string, name: string, ml: number | null, confirmed: boolean}[]} labels */
function volumes(labels) {
  return [...new Set(labels.map(({ layer }) => layer))].map((layer) => {
    const own = labels.filter((label) => label.layer === layer);
    return figureTable([own[0].confirmed ? layer : `${layer} (provisional)`, "ml"], own.map(({ name, ml }) => [name, written(ml, 2)]));
  });
}

/** @param {{burden: any, titles: Record<string, string>}} measured */
function chestMeasures({ burden: { figures, surfaces, caution }, titles }) {
  if (!figures) return [];
  const { right, left } = figures.involvement;
  const rows = Object.entries(titles).map(([name, title]) => [title, written(figures[name])]);
  if (figures.lobe_scores) rows.push(["Severity, from the lobe masks", total(figures.lobe_scores)]);
  return [
    caution && note(caution),
    figureTable([], rows),
    figureTable(["Involved (%)", "Right", "Left"], ZONES.map((zone) => [zone, written(right[zone]), written(left[zone])])),
    figures.histogram && histogram(figures.histogram),
    surfaces && solid(surfaces),
  ];
}

/** @param {Viewer} viewer @param {any} state */
export function addBurdenPanel(viewer, state) {
  const [found, working] = [el("section"), el("section")];
  const report = el("a", { target: "_blank", hidden: true }, "Scan report");
  const measure = onClick(el("button", {}, "Measure"), async () => {
    await viewer.saved();
    const url = `/api/readings/${viewer.reading.id}/burden/`;
    await work(working, url);
    const measured = await api("GET", url);
    if (!measured.burden) return outdate();
    fill(found, ...chestMeasures(measured), ...volumes(measured.burden.labels));
    Object.assign(report, { href: `/reports/readings/${viewer.reading.id}/`, hidden: false });
  });
  function outdate() {
    fill(found, note("The masks have changed since they were measured."));
    report.hidden = true;
  }
  viewer.on("changed", () => report.hidden || outdate());
  const actions = el("div", { className: "row spread" }, measure, report);
  const contents = [actions, working, found, state.has_lung_lesions && severity(viewer, state)];
  viewer.addPanel({ id: "burden", title: state.has_lung_lesions ? "Burden" : "Volumes", open: false }).append(el("div", { className: "diagnosis" }, ...contents));
}
