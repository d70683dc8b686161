/** The viewer's review panel: where the reading stands, its comments, and a reviewer's decisions. */

import { attempt, onClick, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { addStyles, byId, el, fill } from "../lib/dom.js";
import { when } from "../lib/wording.js";
import { listed } from "../viewer/wording.js";
import { showComparison } from "./comparing.js";
import { Pins } from "./pins.js";
import { reviewUrl, verdictOf } from "./wording.js";

/** @typedef {import("../viewer/viewer.js").Viewer} Viewer */
/**
 * @typedef {object} Review
 * @property {string} scan_status
 * @property {boolean} is_truth
 * @property {boolean} blinded
 * @property {import("./wording.js").Decision[]} decisions
 * @property {import("./pins.js").Comment[]} comments
 * @property {{name: string}[]} taken_by
 */

/** @param {Viewer} viewer @param {Review} review */
function standing(viewer, review) {
  const finished = viewer.reading.status === "finished";
  const last = review.decisions.at(-1);
  const truths = viewer.marks.layers.filter((layer) => viewer.progress.parts[layer].is_truth);
  const names = review.taken_by.map((person) => person.name).join(" and ");
  return [
    names && viewer.editable && review.scan_status !== "finished" && el("p", { className: "message warning" }, `This scan is with ${names}.`),
    last &&
      el(
        "p",
        { className: `message ${last.verdict === "returned" && !finished ? "warning" : ""}`, title: when(last.created_at) },
        `${verdictOf(last)}${last.revision === viewer.reading.head ? "" : ", before the latest changes"}. ${last.note}`,
      ),
    review.scan_status === "in_review" && el("p", { className: "muted" }, "The scan is waiting for a reviewer's decision."),
    finished && truths.length > 0 && el("p", { className: "muted" }, `This reading is the ground truth of ${listed(truths)}.`),
  ].map((line) => line || null);
}

/** @param {Viewer} viewer */
async function goToNextReview(viewer) {
  const project = viewer.scan.project.id;
  /** @type {{id: number, readings: {id: number, layers: import("./wording.js").Part[]}[]}[]} */
  const waiting = (await api("GET", `/api/projects/${project}/review/`)).results;
  const next = waiting.find((scan) => scan.id !== viewer.scan.id);
  location.assign(next ? reviewUrl(next) : `/projects/${project}/review/`);
}

/** @param {Viewer} viewer */
function decisionControls(viewer) {
  const note = el("textarea", { rows: 2, maxLength: 2000, placeholder: "Note to the reader", ariaLabel: "Note to the reader" });
  /** @param {string} verdict */
  const decide = (verdict) => async () => {
    await api("POST", `/api/readings/${viewer.reading.id}/${verdict}/`, { revision: viewer.reading.head, note: note.value });
    await goToNextReview(viewer);
  };
  const approve = onClick(el("button", { className: "primary" }, "Approve"), decide("approve"));
  const sendBack = viewer.reading.reader && !viewer.reading.mine && onClick(el("button", {}, "Return"), decide("return"));
  return el("section", {}, note, el("p", { className: "row" }, approve, sendBack || null));
}

/** @param {Viewer} viewer */
export async function install(viewer) {
  addStyles("review");
  /** @returns {Promise<Review>} */
  const load = () => api("GET", `/api/readings/${viewer.reading.id}/review/`);
  const refresh = async () => show(await load());
  const pins = new Pins(viewer, refresh);
  const [status, comparison, decisions] = [el("section"), el("section"), decisionControls(viewer)];

  /** @param {Review} review */
  function show(review) {
    fill(status, ...standing(viewer, review));
    pins.show(review.comments);
    const last = review.decisions.at(-1);
    const settled = review.is_truth && review.scan_status === "finished" && last?.verdict === "approved";
    decisions.hidden = !viewer.isReviewer || viewer.scan.project.archived || viewer.reading.status !== "finished" || (settled && !viewer.reading.reader);
  }

  const review = await load();
  const reviewing = viewer.isReviewer && (!viewer.reading.mine || review.scan_status === "in_review");
  const news = standing(viewer, review).find((line) => line?.classList.contains("warning"));
  if (news) toast(news.textContent ?? "", "warning");
  const panel = viewer.addPanel({ id: "review", title: "Review", open: reviewing || Boolean(news) || review.comments.length > 0 });
  panel.append(el("div", { className: "review" }, status, comparison, pins.element, decisions));
  if (reviewing || news) byId("panels").prepend(byId("review"));
  show(review);
  viewer.on("reading", () => attempt(refresh));
  // A reviewer who is reading the scan blind themselves is not shown the others' work until they have finished.
  const readingBlind = review.blinded && viewer.reading.mine && viewer.reading.status === "open" && review.scan_status !== "in_review";
  if (viewer.isReviewer && !readingBlind) await attempt(() => showComparison(viewer, comparison));
}
