/** The page on which a lead sets the classes and trains classifiers. */

import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { badge, byId, el, fill, pageData, projectApi } from "../lib/dom.js";
import { followJob, isUnfinished, watchJobs } from "../lib/jobs.js";
import { when } from "../lib/wording.js";

/** @typedef {{name: string, hint?: string, positive?: boolean, learned?: boolean}} ScanClass */

const url = `${projectApi()}diagnosis/`;
/** @type {Record<string, ScanClass[]>} */
const presets = pageData("presets");
/** @type {ScanClass[]} */
let classes = [];
/** @type {Map<string, number>} */
let labelled = new Map();

/** @param {ScanClass} each */
function classRow(each) {
  const name = el("input", { value: each.name, required: true, maxLength: 200, ariaLabel: "Name", oninput: () => (each.name = name.value) });
  /** @param {"positive" | "learned"} field @param {string} ariaLabel */
  const tick = (field, ariaLabel) => {
    each[field] ??= field === "learned";
    return el("td", {}, el("input", { type: "checkbox", checked: each[field], ariaLabel, onchange: () => (each[field] = !each[field]) }));
  };
  const remove = el("button", { type: "button", className: "quiet small nowrap", onclick: () => edit(classes.filter((x) => x !== each)) }, "Remove");
  const count = el("td", { className: "number" }, labelled.get(each.name) ?? 0);
  return el("tr", {}, el("td", {}, name), tick("positive", "Counts towards risk"), tick("learned", "Learned"), count, el("td", {}, remove));
}

/** @param {ScanClass[]} edited */
function edit(edited) {
  classes = edited;
  fill(byId("class-rows"), ...classes.map(classRow));
}

/** @param {any} overview */
function show({ classifier, in_table: inTable, labelled: counts }) {
  labelled = new Map(Object.entries(counts));
  presets.table = inTable.map((/** @type {string} */ name) => ({ name }));
  byId("from-table").hidden = inTable.length === 0;
  byId("classifier").hidden = !classifier;
  if (!classifier) return;
  const report = classifier.report && el("a", { href: `../reports/${classifier.report}/`, target: "_blank" }, "Open its report");
  fill(
    byId("classifier"),
    el("div", { className: "row" }, el("strong", {}, classifier.title), badge("In use", "good"), el("span", { className: "muted" }, when(classifier.created_at)), report),
    el("p", {}, `Cross-validated AUC ${classifier.auc.toFixed(3)}. The pictures' borders alone give ${classifier.border_auc.toFixed(3)}. If that is well above 0.5, the classes differ in source.`),
    classifier.caveat && el("p", { className: "message warning" }, classifier.caveat),
  );
}

/** @param {any} overview */
function showAll(overview) {
  show(overview);
  edit(overview.classes);
}

/** @param {string} kind */
const ticked = (kind) => [...document.querySelectorAll(`[data-${kind}]:checked`)].map((box) => box.getAttribute(`data-${kind}`));

function countTicks() {
  for (const count of document.querySelectorAll("[data-ticked]")) {
    fill(count, `${count.closest("details")?.querySelectorAll(":checked").length} ticked`);
  }
}

for (const button of document.querySelectorAll("[data-preset]")) {
  button.addEventListener("click", () => edit(structuredClone(presets[button.getAttribute("data-preset") ?? ""])));
}
byId("add").onclick = () => edit([...classes, { name: "" }]);
onSubmit(byId("classes", HTMLFormElement), async () => {
  showAll(await api("PUT", url, { classes }));
  toast("The classes are saved.");
});
byId("train").onchange = countTicks;
onSubmit(byId("train", HTMLFormElement), async (values) => {
  const recipes = [...ticked("features").flatMap((features) => ticked("learner").map((learner) => `${features}:${learner}`)), ...ticked("cnn")];
  if (recipes.length === 0) throw new Error("Tick some features and a learner, or a network to train from scratch.");
  await api("POST", `${url}training/`, { ...values, recipes, outside: values.outside || null });
  toast("The training is starting.");
});
onClick(byId("table", HTMLButtonElement), async () => {
  byId("tabulating").hidden = false;
  await followJob(await api("POST", `${url}table/`), byId("tabulating"));
  byId("tabulating").hidden = true;
  location.assign(`${url}table/`);
});
countTicks();
attempt(async () => showAll(await api("GET", url)));
attempt(() =>
  watchJobs(byId("jobs"), {
    onChange: async () => show(await api("GET", url)),
    wanted: (job, position) => job.title === "Classifier" && (isUnfinished(job) || position === 0),
  }),
);
