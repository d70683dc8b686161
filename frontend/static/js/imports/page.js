/** The import page. The server holds each import's state, so the page can be closed and opened again at any step. */

import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api, ApiError } from "../lib/api.js";
import { byId, el, fill, projectApi } from "../lib/dom.js";
import { JobRow, poll } from "../lib/jobs.js";
import { counted, size } from "../lib/wording.js";
import { chosenFiles, droppedFiles } from "./picking.js";
import { showReport } from "./report.js";
import { Review } from "./review.js";
import { upload } from "./upload.js";

/**
 * @typedef {object} Import
 * @property {number} id
 * @property {{ file_count: number, size_bytes: number, received_bytes: number }[]} uploads
 * @property {Record<string, unknown>} pictures
 * @property {import("../lib/jobs.js").Job | null} job
 * @property {import("./review.js").Plan | null} plan
 * @property {boolean} started
 * @property {import("./report.js").Report | null} report
 */

const importsUrl = `${projectApi()}imports/`;
const sources = byId("sources");
const status = byId("status");
const pictureForm = byId("picture-options", HTMLFormElement);

/** @type {Import | null} */
let current = null;
/** @type {Review | null} */
let review = null;
/** @type {AbortController | null} */
let sending = null;
/** What the lead has ticked and chosen in this import. @type {Map<string, string | boolean>} */
const answers = new Map();
let starting = false;

const currentUrl = () => `${importsUrl}${current?.id}/`;
const discardButton = () => onClick(el("button", { type: "button", className: "small" }, "Discard"), discard);

/** Show one step alone. @param {"start" | "busy" | "waiting" | "review" | "question" | "report"} step */
function showStep(step) {
  sources.hidden = step === "busy" || step === "question";
  sources.classList.toggle("compact", step === "review" || step === "report");
  byId("invitation").textContent = step === "review" ? "Drop more scans, masks or a case table here" : "Drop files or folders here";
  status.hidden = step !== "busy" && step !== "waiting";
  byId("review").hidden = step !== "review";
  byId("question").hidden = step !== "question";
  byId("report").hidden = step !== "report";
}

/** @param {Import | null} state */
async function show(state) {
  if (state?.id !== current?.id) answers.clear();
  current = state;
  const unfinished = state?.uploads.find((each) => each.received_bytes < each.size_bytes);
  if (state?.report) {
    showReport(state.report);
    showStep("report");
  } else if (unfinished) {
    const sent = `${size(unfinished.received_bytes)} of ${size(unfinished.size_bytes)}`;
    const advice = `The upload of ${counted(unfinished.file_count, "file")} stopped at ${sent}. Add the same files again and it carries on from there.`;
    fill(status, el("div", { className: "row spread" }, advice, discardButton()));
    showStep("waiting");
  } else if (state?.plan && !state.plan.sequences) {
    // An earlier version made the plan.
    await showAnswer(api("POST", `${currentUrl()}check/`, { pictures: state.pictures }));
  } else if (state?.plan && !state.started) {
    showPictureOptions(state.pictures);
    review = new Review(state.plan, answers);
    const asked = state.plan.replacements ?? [];
    fill(byId("replacements"), ...asked.map(({ scan, layer, reader }) => el("tr", {}, ...[scan, layer, reader].map((text) => el("td", {}, text)))));
    showStep(asked.length ? "question" : "review");
    document.getElementById("rivals")?.scrollIntoView({ block: "center" });
  } else if (state?.job) {
    await follow(state.job);
  } else if (state?.uploads.length) {
    await check({});
  } else {
    showStep("start");
  }
}

/** Another tab may have discarded the import, or deleted a patient and it with them. @param {unknown} error */
function unlessGone(error) {
  if (!(error instanceof ApiError && error.status === 404)) throw error;
  return null;
}

/** Show what a request answers, or the start if the import is no more. @param {Promise<Import>} answer */
async function showAnswer(answer) {
  const state = await answer.catch(unlessGone);
  if (!state) toast("That import was removed, perhaps in another tab. Add the files again.", "warning");
  await show(state);
}

/** It watches the import rather than the job, which outlives an import that is discarded. @param {import("../lib/jobs.js").Job} job */
async function follow(job) {
  const [followed, url, row] = [current, currentUrl(), new JobRow(job)];
  fill(status, el("div", { className: "row" }, el("div", { className: "followed" }, row.element), discardButton()));
  showStep("busy");
  while (current === followed) {
    /** @type {Import | null} */
    const state = await poll(url).catch((error) => unlessGone(error) ?? { job: null });
    if (!state || current !== followed) continue;
    if (state.job?.id !== job.id || state.job.state === "done") return showAnswer(api("GET", url));
    row.show(state.job);
  }
}

/** The import to add to: the one under way, or else a new one. */
async function openImport() {
  if (current?.report) await discard();
  else if (current && !(await api("GET", currentUrl()).catch(unlessGone))) await show(null);
  current ??= await api("POST", importsUrl);
}

/** @param {Record<string, unknown>} changes */
async function check(changes) {
  const pairs = current?.plan ? review?.pairs() : {};
  const sequences = current?.plan && review?.sequences.changed ? review.sequences.choice() : undefined;
  await showAnswer(api("POST", `${currentUrl()}check/`, { pictures: current?.pictures, pairs, sequences, ...changes }));
}

async function discard() {
  sending?.abort();
  await api("DELETE", currentUrl()).catch(unlessGone);
  await show(null);
}

/** A second click, here or in another tab, starts nothing. @param {object | undefined} choices */
async function start(choices) {
  if (starting || current?.started) return;
  starting = true;
  const answer = api("POST", `${currentUrl()}start/`, choices).catch(async (error) => {
    const state = await api("GET", currentUrl());
    if (!state.started) throw error;
    return state;
  });
  await showAnswer(answer.finally(() => (starting = false)));
}

/** @param {import("./picking.js").Picked[]} picked */
async function addFiles(picked) {
  if (!picked.length) return toast("There are no files in what you chose.", "warning");
  await openImport();
  const [bar, text] = [el("progress", { value: 0, ariaLabel: "Upload" }), el("span", { className: "muted followed" })];
  fill(status, el("div", { className: "row" }, el("strong", {}, `Uploading ${counted(picked.length, "file")}`), bar, text, discardButton()));
  showStep("busy");
  sending = new AbortController();
  /** @param {number} sent @param {number} total @param {boolean} waiting */
  const onProgress = (sent, total, waiting) => {
    bar.value = sent / total;
    text.textContent = `${size(sent)} of ${size(total)}${waiting ? ". The server cannot be reached; trying again." : ""}`;
  };
  try {
    await upload(currentUrl(), picked, onProgress, sending.signal);
  } catch (error) {
    if (sending.signal.aborted) return;
    toast(/** @type {Error} */ (error).message, "error");
    return showAnswer(api("GET", currentUrl()));
  } finally {
    sending = null;
  }
  return check({});
}

/** @param {Record<string, unknown>} options */
function showPictureOptions(options) {
  for (const field of pictureForm.elements) {
    if (field instanceof HTMLInputElement || field instanceof HTMLSelectElement) field.value = String(options[field.name] ?? "");
  }
}

/** The picture fields that are filled in, in the form in which the server keeps them. */
function pictureOptions() {
  const filled = [...new FormData(pictureForm)].map(([name, value]) => [name, String(value).trim()]).filter(([, text]) => text);
  /** @param {string} name @param {string} text */
  const parsed = (name, text) => (name === "kind" ? text : name === "hu_offset" ? Number(text) : text.split(/[,;x×\s]+/).map(Number));
  return Object.fromEntries(filled.map(([name, text]) => [name, parsed(name, text)]));
}

async function startImport() {
  const options = pictureOptions();
  const names = Object.keys({ ...options, ...current?.pictures });
  if (names.some((name) => String(options[name]) !== String(current?.pictures[name]))) {
    toast("The picture settings have changed, so the files are checked again first.");
    return check({ pictures: options });
  }
  return review?.needsChecking() ? check({}) : start(review?.choices());
}

for (const id of ["files", "folder"]) {
  const input = byId(id, HTMLInputElement);
  byId(`choose-${id}`).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const picked = chosenFiles(/** @type {FileList} */ (input.files));
    input.value = "";
    attempt(() => addFiles(picked));
  });
}
// The whole page takes a drop, since a near miss would make the browser leave the page to show the file.
addEventListener("dragover", (event) => {
  event.preventDefault();
  sources.classList.add("over");
});
addEventListener("dragleave", () => sources.classList.remove("over"));
addEventListener("drop", (event) => {
  event.preventDefault();
  sources.classList.remove("over");
  const transfer = event.dataTransfer;
  if (sources.hidden) toast("Wait until these files are done before adding more.", "warning");
  else if (transfer) attempt(async () => addFiles(await droppedFiles(transfer)));
});
addEventListener("beforeunload", (event) => sending && event.preventDefault());

const pathForm = document.getElementById("server-path");
if (pathForm instanceof HTMLFormElement) {
  onSubmit(pathForm, async (values) => {
    await openImport();
    pathForm.reset();
    await check(values);
  });
}
onSubmit(pictureForm, () => check({ pictures: pictureOptions() }));
byId("review").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(startImport);
});
onClick(byId("discard", HTMLButtonElement), discard);
for (const [id, replace] of Object.entries({ "replace-theirs": true, "keep-theirs": false })) {
  onClick(byId(id, HTMLButtonElement), () => start({ ...current?.plan?.chosen, replace }));
}
onClick(byId("choose-again", HTMLButtonElement), async () => showStep("review"));

attempt(async () => {
  const [latest] = (await api("GET", importsUrl)).results;
  await show(latest ? await api("GET", `${importsUrl}${latest.id}/`) : null);
});
