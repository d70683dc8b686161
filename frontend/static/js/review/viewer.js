/** The viewer's review panel: where the reading stands, its comments, and a reviewer's decisions. */

import { attempt, onClick, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { addStyles, byId, el, fill } from "../lib/dom.js";
import { when } from "../lib/wording.js";
import { ANSWER_WITHIN_MS } from "../viewer/saving/autosave.js";
import { listed } from "../viewer/wording.js";
import { showComparison } from "./comparing.js";
import { Pins } from "./pins.js";
import { mayEndReadings, reviewUrl, verdictOf } from "./wording.js";

/** @typedef {import("../viewer/viewer.js").Viewer} Viewer */
/**
 * @typedef {object} Review
 * @property {string} scan_status
 * @property {boolean} is_truth
 * @property {boolean} finished_elsewhere
 * @property {boolean} blinded
 * @property {import("./wording.js").Decision[]} decisions
 * @property {import("./pins.js").Comment[]} comments
 * @property {{name: string}[]} taken_by
 * @property {string[]} still_reading
 * @property {string} not_approvable
 */

/** What a reader must know before finishing: that others have the scan, or have finished it. @param {Viewer} viewer @param {Review} review */
function othersClaim(viewer, review) {
  const { needs_review: needsReview, readers_per_scan: places } = viewer.scan.project;
  if (review.scan_status !== "finished") {
    return review.taken_by.length > 0 ? `This scan is with ${review.taken_by.map((person) => person.name).join(" and ")}.` : "";
  }
  const outcome = needsReview || places > 1 ? "a reviewer decides between them" : "it replaces the ground truth";
  const step = viewer.reading.finished_at ? "change and finish" : "finish";
  return review.finished_elsewhere ? `This scan is finished already, in another reading. If you ${step} yours, ${outcome}.` : "";
}

/** @param {Viewer} viewer @param {Review} review */
function standing(viewer, review) {
  const finished = viewer.reading.status === "finished";
  const last = review.decisions.at(-1);
  const truths = viewer.marks.layers.filter((layer) => viewer.progress.parts[layer].is_truth);
  const isDraft = (viewer.reading.edited_at || viewer.history.done.length > 0) && last?.verdict !== "returned";
  const claim = viewer.editable && (isDraft || review.scan_status !== "finished") && othersClaim(viewer, review);
  const others = review.still_reading.filter((name) => name !== viewer.reading.reader);
  return [
    claim && el("p", { className: "message warning" }, claim),
    last &&
      el(
        "p",
        { className: `message ${last.verdict === "returned" && !finished ? "warning" : ""}`, title: when(last.created_at) },
        `${verdictOf(last)}${last.revision === viewer.reading.head ? "" : ", before the latest changes"}. ${last.note}`,
      ),
    review.scan_status === "in_review" && el("p", { className: "muted" }, "The scan is waiting for a reviewer's decision."),
    !viewer.editable && others.length > 0 && el("p", { className: "muted" }, `The scan is still with ${others.join(" and ")}.`),
    (finished || last?.verdict === "approved") && truths.length > 0 && el("p", { className: "muted" }, `This reading is the ground truth of ${listed(truths)}.`),
  ].map((line) => line || null);
}

/** @param {Viewer} viewer */
async function goToNextReview(viewer) {
  const project = viewer.scan.project.id;
  /** @type {{id: number, readings: {id: number, finished_at: string | null, layers: import("./wording.js").Part[]}[]}[]} */
  const waiting = (await api("GET", `/api/projects/${project}/review/`)).results;
  const next = waiting.find((scan) => scan.id !== viewer.scan.id);
  location.assign(next ? reviewUrl(next) : `/projects/${project}/review/`);
}

/** @param {Viewer} viewer @param {() => Promise<string[]>} stillReading */
function decisionControls(viewer, stillReading) {
  const note = el("textarea", { rows: 2, maxLength: 2000, placeholder: "Note to the reader", ariaLabel: "Note to the reader" });
  /** @param {string} verdict @param {object} [options] */
  const decide = async (verdict, options) => {
    await viewer.saved(); // The reader must find every comment with the decision.
    await api("POST", `/api/readings/${viewer.reading.id}/${verdict}/`, { revision: viewer.reading.head, note: note.value, ...options });
    await goToNextReview(viewer);
  };
  const approve = onClick(el("button", { className: "primary" }), async () => {
    const others = (await stillReading()).filter((name) => name !== viewer.reading.reader);
    if (mayEndReadings(others)) await decide("approve", { end_readings: others.length > 0 });
  });
  const sendBack = viewer.reading.reader && !viewer.reading.mine && onClick(el("button", {}, "Return"), () => decide("return"));
  const element = el("section");

  /** @param {Review} review */
  function show(review) {
    const whole = viewer.reading.status === "finished";
    const layers = viewer.marks.layers.filter((layer) => viewer.progress.parts[layer].finished);
    const settled = review.is_truth && review.scan_status === "finished" && review.decisions.at(-1)?.verdict === "approved";
    const undecided = review.scan_status === "in_review" || (review.blinded && review.scan_status === "in_progress");
    const irrelevant = review.not_approvable ? !undecided : settled && !viewer.reading.reader;
    element.hidden = !viewer.isReviewer || viewer.scan.project.archived || !(whole || layers.length > 0) || irrelevant;
    approve.textContent = whole ? "Approve" : `Approve ${listed(layers)}`;
    if (review.not_approvable) fill(element, el("p", { className: "message" }, review.not_approvable));
    else if (!note.isConnected) fill(element, note, el("p", { className: "row" }, approve, sendBack || null));
  }
  return { element, show };
}

/** @param {Viewer} viewer */
export async function install(viewer) {
  addStyles("review");
  /** @returns {Promise<Review>} */
  const load = () => api("GET", `/api/readings/${viewer.reading.id}/review/`, undefined, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) });
  const refresh = async () => show(await load());
  const stillReading = async () => (await load()).still_reading;
  const pins = new Pins(viewer, refresh);
  const [status, comparison, decisions] = [el("section"), el("section"), decisionControls(viewer, stillReading)];

  /** @param {Review} review */
  function show(review) {
    fill(status, ...standing(viewer, review));
    pins.show(review.comments);
    decisions.show(review);
  }

  const review = await load();
  const reviewing = viewer.isReviewer && (!viewer.reading.mine || review.scan_status === "in_review");
  const news = standing(viewer, review).find((line) => line?.classList.contains("warning"));
  if (news) toast(news.textContent ?? "", "warning");
  const panel = viewer.addPanel({ id: "review", title: "Review", open: reviewing || Boolean(news) || review.comments.length > 0 });
  panel.append(el("div", { className: "review" }, status, comparison, pins.element, decisions.element));
  if (reviewing || news) byId("panels").prepend(byId("review"));
  show(review);
  viewer.on("reading", () => attempt(refresh));
  viewer.mayFinish = async () => {
    const latest = await load();
    const claim = othersClaim(viewer, latest);
    show(latest);
    const isKnown = latest.scan_status === "finished" ? review.scan_status === "finished" : claim === othersClaim(viewer, review);
    return !claim || isKnown || confirm(`${claim} That has happened since you opened it. Finish all the same?`);
  };
  // A reviewer who is reading the scan blind themselves is not shown the others' work until they have finished.
  const readingBlind = review.blinded && viewer.reading.mine && viewer.reading.status === "open" && review.scan_status !== "in_review";
  if (viewer.isReviewer && !readingBlind) await attempt(() => showComparison(viewer, comparison, stillReading));
}
