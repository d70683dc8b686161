/** Showing background jobs as they run. */

import { onClick } from "./actions.js";
import { api, isOutage } from "./api.js";
import { badge, el, fill, projectApi } from "./dom.js";
import { pause } from "./pause.js";
import { when } from "./wording.js";

/**
 * @typedef {object} Job
 * @property {number} id
 * @property {string} title
 * @property {"queued" | "running" | "done" | "failed" | "cancelled"} state
 * @property {number} progress
 * @property {string} message
 * @property {boolean} cancel_requested
 * @property {string} created_at
 * @property {any} [result]
 */

const POLL_MS = 700;
const TONES = /** @type {const} */ ({ queued: "", running: "active", done: "good", failed: "bad", cancelled: "warning" });

/** @param {Job} job */
export const isUnfinished = (job) => job.state === "queued" || job.state === "running";

/** An unfinished job, or the newest if it failed. @param {Job} job @param {number} position */
export const needsWatching = (job, position) => isUnfinished(job) || (job.state === "failed" && position === 0);

/**
 * GET `url` after a pause; null if the server is away for the moment.
 * @param {string} url
 * @param {number} pauseMs
 */
export async function poll(url, pauseMs = POLL_MS) {
  await pause(pauseMs);
  return api("GET", url).catch((error) => {
    if (isOutage(error)) return null;
    throw error;
  });
}

/** One job's line. It is updated in place, so that its button keeps the keyboard focus. */
export class JobRow {
  /** @param {Job} job */
  constructor(job) {
    this.job = job;
    this.state = el("span");
    this.detail = el("span", { className: "muted" });
    this.button = onClick(el("button", { className: "small", type: "button" }), async () => {
      this.show(await api("POST", `/api/jobs/${job.id}/${isUnfinished(this.job) ? "cancel" : "retry"}/`));
    });
    const asked = el("time", { className: "muted", dateTime: job.created_at }, when(job.created_at));
    const end = el("span", { className: "row" }, this.button, asked);
    this.element = el("div", { className: "job" }, el("strong", {}, job.title), this.state, this.detail, end);
    this.show(job);
  }

  /** @param {Job} job */
  show(job) {
    this.job = job;
    const stopping = job.state === "running" && job.cancel_requested;
    fill(this.state, badge(stopping ? "stopping" : job.state, TONES[job.state]));
    fill(this.detail, job.state === "running" && el("progress", { value: job.progress, ariaLabel: job.title }), job.message);
    this.button.hidden = job.state === "done";
    this.button.textContent = isUnfinished(job) ? "Cancel" : "Retry";
  }
}

/**
 * Show a job in `container` until it is done, and return it with its result. A failed one stays, and can be retried.
 * @param {Job} job
 * @param {HTMLElement} container
 * @returns {Promise<Job>}
 */
export async function followJob(job, container) {
  const row = new JobRow(job);
  fill(container, row.element);
  while (row.job.state !== "done" || !row.job.result) {
    row.show((await poll(`/api/jobs/${job.id}/`)) ?? row.job);
  }
  return row.job;
}

/**
 * Keep `container` showing the project's jobs, and call `onChange` whenever one starts or ends.
 * @param {HTMLElement} container
 * @param {{ onChange?: () => unknown, wanted?: (job: Job, position: number) => boolean }} [options]
 */
export async function watchJobs(container, { onChange, wanted = needsWatching } = {}) {
  /** @type {Map<number, JobRow>} */
  const rows = new Map();
  let states = null;
  for (let pauseMs = 0; ; pauseMs = POLL_MS * (document.hidden ? 10 : rows.size ? 1 : 3)) {
    const page = await poll(`${projectApi()}jobs/`, pauseMs);
    if (!page) continue;
    const shown = /** @type {Job[]} */ (page.results).filter(wanted);
    const before = [...rows.keys()].join();
    const kept = shown.map((job) => rows.get(job.id) ?? new JobRow(job));
    rows.clear();
    shown.forEach((job, position) => {
      kept[position].show(job);
      rows.set(job.id, kept[position]);
    });
    if (before !== [...rows.keys()].join()) fill(container, ...kept.map((row) => row.element));
    container.hidden = rows.size === 0;
    const latest = page.results.map((/** @type {Job} */ job) => job.id + job.state).join();
    if (states !== null && states !== latest) onChange?.();
    states = latest;
  }
}
