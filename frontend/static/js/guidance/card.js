/** The dashboard's account of when to stop, and of what the engine has learned. */

import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { badge, byId, el, fill, projectApi } from "../lib/dom.js";
import { watchJobs } from "../lib/jobs.js";
import { drawBics, networkPicture } from "./network.js";

/** @typedef {{name: "errors" | "findings", nodes: import("./network.js").TreeNode[], bics: import("./network.js").Bic[]}} Network */

const URL = `${projectApi()}learning/`;
const TITLES = { errors: "Where proposals are wrong", findings: "Findings" };
/** @type {Record<string, Parameters<typeof badge>>} */
const STANDINGS = {
  unmeasured: ["not measured"],
  improving: ["under way", "active"],
  levelled_off: ["levelled off", "warning"],
  reached: ["target reached", "good"],
};
const form = document.forms.namedItem("target");
/** @type {ResizeObserver | undefined} */
let resizing;

/** @param {Network[]} networks */
function showNetworks(networks) {
  const charts = networks.map(() => el("div"));
  const sections = networks.map(({ name, nodes }, index) => {
    const heading = el("div", { className: "row spread" }, el("h3", {}, TITLES[name]), el("a", { href: `${URL}networks/${name}/` }, "Download (BIF)"));
    return el("div", { className: "columns" }, el("div", { className: "stack" }, heading, networkPicture(nodes)), charts[index]);
  });
  fill(byId("networks"), ...sections);
  byId("networks-legend").hidden = networks.length === 0;
  // The dashboard may still be hidden, and a chart needs its width.
  resizing?.disconnect();
  resizing = new ResizeObserver(() => requestAnimationFrame(() => networks.forEach(({ bics }, index) => drawBics(charts[index], bics))));
  resizing.observe(byId("networks"));
}

/** @param {{policy: {target_dice: number | null}, ranking: string, target: any, networks: Network[]}} learning */
function show({ policy, ranking, target, networks }) {
  const accepted = target.accepted_by && `The model of iteration ${target.iteration} was accepted by ${target.accepted_by}.`;
  fill(byId("standing"), accepted ? badge("accepted", "good") : badge(...STANDINGS[target.standing]));
  fill(byId("target-summary"), target.summary, " ", accepted);
  fill(byId("engine-status"), ranking);
  showNetworks(networks);
  if (!form) return;
  const input = byId("target-dice", HTMLInputElement);
  if (document.activeElement !== input) input.value = String(policy.target_dice ?? "");
  byId("accept-model").hidden = target.iteration === null || Boolean(accepted);
  byId("accept-model").classList.toggle("primary", ["reached", "levelled_off"].includes(target.standing));
}

if (form) {
  onSubmit(form, async (values) => show(await api("PATCH", URL, values)));
  onClick(byId("accept-model", HTMLButtonElement), async () => {
    show(await api("POST", `${URL}accept/`));
    toast("Accepted. Iterations no longer start by themselves.");
  });
  onClick(byId("another-round", HTMLButtonElement), async () => {
    show(await api("POST", `${URL}another-round/`));
    toast("An iteration has started.");
  });
}

const refresh = () => attempt(async () => show(await api("GET", URL)));
refresh();
watchJobs(el("div"), { onChange: refresh });
