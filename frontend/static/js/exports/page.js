/** The export page: starting an export, and the list of those that are ready. */

import { attempt, onClick, onSubmit } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill, projectApi } from "../lib/dom.js";
import { needsWatching, watchJobs } from "../lib/jobs.js";
import { size, when } from "../lib/wording.js";

/** @typedef {{ id: number, summary: string, size_bytes: number, created_at: string }} Export */

const exportsUrl = `${projectApi()}exports/`;
const older = byId("older", HTMLButtonElement);
let olderUrl = "";

/** @param {Export} made */
function row(made) {
  const url = `${exportsUrl}${made.id}/`;
  const remove = onClick(el("button", { className: "small quiet", type: "button" }, "Delete"), async () => {
    if (!confirm("Delete this export? The masks in the project stay as they are.")) return;
    await api("DELETE", url);
    await refresh();
  });
  const actions = [
    el("a", { className: "button small primary", href: `${url}archive/` }, "Download"),
    el("a", { className: "button small", href: `${url}manifest/`, download: "manifest.json" }, "Manifest"),
    remove,
  ];
  return el(
    "tr",
    {},
    el("td", {}, when(made.created_at)),
    el("td", {}, made.summary),
    el("td", { className: "number" }, size(made.size_bytes)),
    el("td", { className: "number" }, ...actions),
  );
}

/** @param {string} url @returns {Promise<HTMLElement[]>} */
async function rowsAt(url) {
  const page = await api("GET", url);
  olderUrl = page.next;
  older.hidden = !page.next;
  byId("ready").hidden = page.count === 0;
  return page.results.map(row);
}

async function refresh() {
  fill(byId("exports"), ...(await rowsAt(exportsUrl)));
}

onClick(older, async () => byId("exports").append(...(await rowsAt(olderUrl))));
onSubmit(byId("new-export", HTMLFormElement), (values) => {
  const layers = [...document.querySelectorAll("[data-layer]:checked")].map((tick) => tick.getAttribute("data-layer"));
  return api("POST", exportsUrl, { ...values, layers });
});
watchJobs(byId("export-jobs"), {
  onChange: () => attempt(refresh),
  wanted: (job, position) => job.title === "Export" && needsWatching(job, position),
});
attempt(refresh);
