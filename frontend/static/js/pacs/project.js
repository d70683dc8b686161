/** A project's PACS page: searching, importing the chosen series, and sending results back. */

import { attempt, onClick, onSubmit } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, fill, projectApi } from "../lib/dom.js";
import { needsWatching, watchJobs } from "../lib/jobs.js";
import { Study } from "./study.js";

const retrieve = byId("retrieve", HTMLButtonElement);
const all = byId("all", HTMLInputElement);
/** The jobs started on this page, which stay in view when they end. */
const started = new Set();
/** @type {Study[]} */
let studies = [];
let serverUrl = "";

const chosen = () => studies.flatMap((study) => study.chosen);

function showChoice() {
  const count = chosen().length;
  retrieve.disabled = count === 0;
  retrieve.textContent = count ? `Import ${count} series` : "Import";
}

/** @param {string} url @param {unknown} [body] */
async function start(url, body) {
  started.add((await api("POST", url, body)).id);
  scrollTo({ top: 0 });
}

onSubmit(byId("search", HTMLFormElement), async ({ server, ...values }) => {
  const url = `${projectApi()}pacs/${server}/`;
  byId("results").hidden = true;
  const found = await api("POST", `${url}studies/`, Object.fromEntries(Object.entries(values).filter(([, value]) => value)));
  serverUrl = url;
  studies = found.studies.map((/** @type {Record<string, string>} */ study) => new Study(study, url, showChoice));
  fill(byId("studies"), ...studies.flatMap((study) => study.rows));
  fill(byId("found"), studies.length === 1 ? "1 study" : `${studies.length || "No"} studies`, " found");
  byId("incomplete").hidden = found.complete;
  byId("table").hidden = retrieve.hidden = studies.length === 0;
  byId("results").hidden = all.checked = false;
  showChoice();
});

all.addEventListener("change", () =>
  attempt(async () => {
    const [listed, wanted] = [studies, all.checked];
    // One at a time, to spare the PACS, and only until the user changes their mind.
    for (const study of listed) if (listed === studies && all.checked === wanted) await study.choose(wanted);
  }),
);

retrieve.addEventListener("click", async () => {
  await attempt(async () => {
    await start(`${serverUrl}retrieve/`, { series: chosen() });
    all.checked = false;
    for (const study of studies) await study.choose(false);
  }, retrieve);
  showChoice();
});

for (const button of document.querySelectorAll("button")) {
  if (!button.dataset.send) continue;
  onClick(button, async () => {
    if (!confirm("Add the finished masks to the patients' records in this PACS? They cannot be taken back from here.")) return;
    await start(`${projectApi()}pacs/${button.dataset.send}/send/`);
    button.nextElementSibling?.remove();
  });
}

watchJobs(byId("pacs-jobs"), {
  wanted: (job, position) => job.title.endsWith("PACS") && (started.has(job.id) || needsWatching(job, position)),
});
