/** The project's home page. */

import { attempt, onClick, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, fill, projectApi } from "../lib/dom.js";
import { watchJobs } from "../lib/jobs.js";
import { PagedList } from "../lib/paged.js";
import { scanRow } from "./rows.js";
import { Selection } from "./selection.js";

const REFRESH_WHILE_BUSY_MS = 2500;

const selection = document.getElementById("selection") && new Selection(refresh);
let shownRows = "";

const list = new PagedList(`${projectApi()}worklist/`, byId("filters", HTMLFormElement), (rows) => {
  // Redrawing takes the keyboard focus away, so it is done only for news.
  if (JSON.stringify(rows) === shownRows) return;
  shownRows = JSON.stringify(rows);
  fill(byId("scan-rows"), ...rows.map((row) => scanRow(row, selection?.checkbox(row) ?? null)));
  byId("no-match").hidden = rows.length > 0;
  selection?.show();
});

async function showTotals() {
  const counts = await api("GET", `${projectApi()}worklist/counts/`);
  const total = counts.new + counts.in_progress + counts.in_review + counts.finished;
  const others = ["in_review", "in_progress", "new", "excluded"].filter((status) => counts[status]);
  byId("totals").textContent = [
    `${counts.finished.toLocaleString()} of ${total.toLocaleString()} scans finished`,
    ...others.map((status) => `${counts[status].toLocaleString()} ${status.replace("_", " ")}`),
  ].join(" · ");
  byId("finished-share", HTMLProgressElement).value = counts.finished / (total || 1);
  const empty = total + counts.excluded === 0;
  byId("overview").hidden = byId("scans").hidden = empty;
  byId("no-scans").hidden = !empty;
}

async function refresh() {
  await Promise.all([list.refresh(), attempt(showTotals)]);
}

onClick(byId("start-reading", HTMLButtonElement), async () => {
  const { scan, reason } = await api("POST", `${projectApi()}next/`, { after: null });
  if (scan) location.assign(`/scans/${scan}/`);
  else toast(reason, "warning");
});

// Unlike "load", this also fires when Back restores the page.
addEventListener("pageshow", refresh);
watchJobs(byId("jobs"), { onChange: refresh });
setInterval(() => !byId("jobs").hidden && !document.hidden && refresh(), REFRESH_WHILE_BUSY_MS);
