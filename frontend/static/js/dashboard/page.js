/** The dashboard, kept up to date while readers work and jobs run. */

import { drawCurves } from "../charts/curves.js";
import { attempt, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, projectApi } from "../lib/dom.js";
import { poll, watchJobs } from "../lib/jobs.js";
import { counted } from "../lib/wording.js";
import { opening } from "./behind.js";
import { showWaiting } from "./figures.js";
import { showTable, showTrends } from "./iterations.js";
import { showForecast, showProgress } from "./progress.js";
import { showProposals } from "./proposals.js";

const REFRESH_MS = 10_000;
const CONTROLS = "#figures :is(button, a, [tabindex])";

const layer = byId("layer", HTMLSelectElement);
const criteria = byId("criteria", HTMLDetailsElement);
/** @type {import("./figures.js").Figures | null} */
let figures = null;

/** @param {import("./figures.js").Figures["losses"]} losses */
function showLosses(losses) {
  if (!losses.length) return showWaiting(byId("loss-chart"), "Loss curves appear after the first iteration.");
  const curves = losses.map(({ iteration, points }) => ({
    name: `Iteration ${iteration}`,
    points,
    open: opening(`Scans of the patients that iteration ${iteration} learned from`, { chart: "training", iteration }),
  }));
  drawCurves(byId("loss-chart"), { across: "Training step", up: "Loss", curves });
}

function draw() {
  if (!figures) return;
  const hasScans = figures.progress.statuses.some(({ scans }) => scans);
  byId("dashboard-empty").hidden = hasScans;
  byId("figures").hidden = !hasScans;
  if (!hasScans) return;
  // Drawing replaces the controls, so the keyboard's place is carried over by position.
  const focused = [...document.querySelectorAll(CONTROLS)].findIndex((control) => control === document.activeElement);
  for (const show of [showProgress, showTrends, showTable, showProposals, showForecast]) show(figures);
  showLosses(figures.losses);
  /** @type {HTMLElement | undefined} */ (document.querySelectorAll(CONTROLS)[focused])?.focus({ preventScroll: true });
}

async function refresh() {
  const fresh = await poll(`${projectApi()}dashboard/?${new URLSearchParams({ layer: layer.value, goodness_of_fit: String(criteria.open) })}`, 0);
  if (fresh?.layer !== layer.value || JSON.stringify(fresh) === JSON.stringify(figures)) return;
  figures = fresh;
  draw();
}

layer.addEventListener("change", () => {
  history.replaceState(null, "", `?${new URLSearchParams({ layer: layer.value })}`);
  attempt(refresh);
});
criteria.addEventListener("toggle", () => attempt(refresh));
addEventListener("resize", draw);
byId("all-scores").addEventListener("click", opening("Proposals, worst first", { chart: "proposals" }, "Dice (assisted)"));
byId("baseline-scans").addEventListener("click", opening("Scans to draw without AI", { chart: "baseline" }));
if (document.getElementById("baseline")) {
  onSubmit(byId("baseline", HTMLFormElement), async (values) => {
    await api("POST", `${projectApi()}baseline/`, values);
    toast(`${counted(values.scans, "scan")} will open without a proposal.`);
    await refresh();
  });
}

attempt(refresh);
attempt(() => watchJobs(byId("jobs"), { onChange: () => attempt(refresh) }));
setInterval(() => document.hidden || attempt(refresh), REFRESH_MS);
