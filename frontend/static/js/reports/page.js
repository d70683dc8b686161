/** The reports page: asking for a report or a simulated study, and the reports made so far. */

import { upload } from "../imports/upload.js";
import { attempt, onClick, onSubmit } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill, projectApi } from "../lib/dom.js";
import { watchJobs } from "../lib/jobs.js";
import { PagedList } from "../lib/paged.js";
import { when } from "../lib/wording.js";

const MAX_SITE_SECONDS = 3600;
const reportsUrl = `${projectApi()}reports/`;

/** @param {{ id: number, summary: string, created_at: string }} report */
function row(report) {
  const remove = onClick(el("button", { className: "small quiet", type: "button" }, "Delete"), async () => {
    if (!confirm("Delete this report?")) return;
    await api("DELETE", `${reportsUrl}${report.id}/`);
    await list.refresh();
  });
  const open = el("a", { className: "button small primary", href: `${report.id}/` }, "Open");
  const download = el("a", { className: "button small", href: `${reportsUrl}${report.id}/archive/` }, "Download");
  const cells = [el("td", {}, when(report.created_at)), el("td", { className: "findings" }, report.summary)];
  return el("tr", {}, ...cells, el("td", { className: "number" }, open, download, remove));
}

const list = new PagedList(reportsUrl, byId("no-filters", HTMLFormElement), (reports) => {
  byId("made").hidden = reports.length === 0;
  fill(byId("reports"), ...reports.map(row));
});

/** Masks travel as an import that is never carried out. @param {Record<string, unknown>} order */
async function orderWithMasks(order) {
  const bar = byId("upload", HTMLProgressElement);
  const picked = [...(byId("masks", HTMLInputElement).files ?? [])].map((file) => ({ path: file.name, file }));
  const { id } = await api("POST", `${projectApi()}imports/`);
  const importUrl = `${projectApi()}imports/${id}/`;
  bar.hidden = false;
  try {
    await upload(importUrl, picked, (sent, total) => (bar.value = sent / total), new AbortController().signal);
    await api("POST", reportsUrl, { ...order, upload: id });
  } catch (error) {
    await api("DELETE", importUrl);
    throw error;
  } finally {
    bar.hidden = true;
  }
}

/** @param {Record<string, any>} values */
function orderReport({ judged, iteration, layer, reader, reference, split, by_site: bySite }) {
  const siteSeconds = Math.min(MAX_SITE_SECONDS, Number(byId("site-seconds").textContent));
  const order = { ...(split && { split }), ...(bySite && { site_seconds: siteSeconds }) };
  if (judged === "outside") return orderWithMasks({ ...order, layer });
  if (judged === "readers") return api("POST", reportsUrl, { ...order, readers: [reader, reference] });
  return api("POST", reportsUrl, { ...order, ...(iteration && { iteration: Number(iteration) }) });
}

if (document.getElementById("new-report")) {
  const form = byId("new-report", HTMLFormElement);
  const showFields = () => {
    const judged = new FormData(form).get("judged");
    for (const fields of form.querySelectorAll("fieldset")) fields.hidden = fields.disabled = fields.dataset.judged !== judged;
  };
  form.addEventListener("change", showFields);
  // Going back restores the choice without a change.
  addEventListener("pageshow", showFields);
  onSubmit(form, orderReport);
}
if (document.getElementById("new-study")) {
  onSubmit(byId("new-study", HTMLFormElement), async (values) => {
    const project = await api("POST", `${projectApi()}studies/`, values);
    location.assign(`/projects/${project.id}/dashboard/`);
  });
}

list.refresh();
attempt(() => watchJobs(byId("report-jobs"), { onChange: () => list.refresh() }));
