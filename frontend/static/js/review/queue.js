/** The reviewers' list of scans, and the readers' agreement. */

import { attempt } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill, projectApi } from "../lib/dom.js";
import { PagedList } from "../lib/paged.js";
import { tableRow } from "../lib/table.js";
import { when } from "../lib/wording.js";
import { listed } from "../viewer/wording.js";
import { reviewUrl, score, verdictOf } from "./wording.js";

/**
 * @typedef {object} Row
 * @property {number} id
 * @property {string} name
 * @property {{id: number, name: string, layers: import("./wording.js").Part[], finished_at: string | null, decisions: import("./wording.js").Decision[]}[]} readings
 * @property {Record<string, number>} dice
 */

/** @param {Row} scan @param {boolean} withDice */
function scanRow(scan, withDice) {
  const readings = scan.readings.map(({ id, name, layers, finished_at: finishedAt }) => {
    const truths = layers.filter((layer) => layer.is_truth).map((layer) => layer.name);
    const words = truths.length === layers.length ? " · truth" : truths.length > 0 && ` · truth of ${listed(truths)}`;
    const done = layers.filter((layer) => layer.finished).map((layer) => layer.name);
    const only = !finishedAt && ` · ${listed(done)} only`;
    return el("a", { className: `badge ${words ? "good" : "active"}`, href: `/scans/${scan.id}/?reading=${id}` }, name, words || only);
  });
  const decisions = scan.readings.flatMap((reading) => reading.decisions);
  const decision = decisions.sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at)).at(-1);
  const last = scan.readings.findLast((reading) => reading.finished_at)?.finished_at;
  const dice = Object.entries(scan.dice).map(([layer, value]) => `${layer} ${score(value)}`);
  return tableRow(
    scan.name,
    el("span", { className: "row" }, ...readings),
    last ? when(last) : "–",
    ...(withDice ? [dice.join(" · ")] : []),
    decision ? verdictOf(decision) : "–",
    el("a", { className: "button small", href: reviewUrl(scan) }, "Review"),
  );
}

const list = new PagedList(`${projectApi()}review/`, byId("filters", HTMLFormElement), (scans) => {
  const withDice = scans.some((scan) => Object.keys(scan.dice).length > 0);
  byId("dice-heading").hidden = !withDice;
  fill(byId("review-rows"), ...scans.map((scan) => scanRow(scan, withDice)));
  byId("no-match").hidden = scans.length > 0;
});

async function showAgreement() {
  /** @type {{layer: string, first_reader: string, second_reader: string, scans: number, dice: number | null, kappa: number | null}[]} */
  const pairs = await api("GET", `${projectApi()}agreement/`);
  const rows = pairs.map((pair) =>
    tableRow(pair.layer, `${pair.first_reader} and ${pair.second_reader}`, pair.scans, score(pair.dice), score(pair.kappa)),
  );
  fill(byId("pairs"), ...rows);
  byId("agreement").hidden = pairs.length === 0;
}

addEventListener("pageshow", () => Promise.all([list.refresh(), attempt(showAgreement)]));
