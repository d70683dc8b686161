/** The region queue's page. */

import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { badge, byId, el, fill, projectApi } from "../lib/dom.js";
import { watchJobs } from "../lib/jobs.js";
import { tableRow } from "../lib/table.js";
import { kindOf, percent, regionAddress, whyChosen } from "./wording.js";

/** @typedef {import("./wording.js").Region} Region */

const TONES = /** @type {const} */ ({ open: "", confirmed: "good", skipped: "warning", closed: "", taken: "" });
const start = byId("start", HTMLButtonElement);

/** @param {Region} region @param {number} index */
function row(region, index) {
  const scan = el("a", { href: regionAddress(region) }, region.scan_name);
  const probability = region.calibrated && percent(region.wrong);
  return tableRow(index + 1, scan, region.layer, region.slice + 1, kindOf(region), whyChosen(region), probability, badge(region.outcome === "taken" ? "with a colleague" : region.outcome, TONES[region.outcome]));
}

async function refresh() {
  /** @type {{ranking: string, regions: Region[]}} */
  const { ranking, regions } = await api("GET", `${projectApi()}regions/`);
  const [left, taken] = ["open", "taken"].map((wanted) => regions.filter(({ outcome }) => outcome === wanted).length);
  fill(byId("ranking"), ...ranking.split("\n").map((line) => el("p", {}, line)));
  fill(byId("queue"), ...regions.map(row));
  byId("probability-heading").textContent = regions.some(({ calibrated }) => calibrated) ? "Needs correction" : "";
  byId("table").hidden = regions.length === 0;
  byId("none").hidden = regions.length > 0;
  byId("finished").hidden = regions.length === 0 || left + taken > 0;
  start.hidden = left === 0;
  start.textContent = `${left + taken < regions.length ? "Go on" : "Start"}: ${left} to correct`;
}

onClick(start, async () => {
  const { region } = await api("POST", `${projectApi()}regions/next/`, {});
  if (region) return location.assign(regionAddress(region));
  toast("No region is left for you: the others are done, or lie in scans that other readers have.");
  await refresh();
});

/** @param {HTMLFormElement} form */
async function offerPolicy(form) {
  const { policy } = await api("GET", `${projectApi()}learning/`);
  byId("selector", HTMLSelectElement).value = policy.selector;
  form.hidden = false;
  onSubmit(form, async (values) => {
    await api("PATCH", `${projectApi()}learning/`, values);
    toast("Saved.");
    await refresh();
  });
}

const form = document.forms.namedItem("policy");
if (form) attempt(() => offerPolicy(form));
attempt(refresh);
watchJobs(byId("jobs"), { onChange: () => attempt(refresh) });
