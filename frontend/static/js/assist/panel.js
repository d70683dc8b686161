/** The sidebar's account of AI help: whether it is on, what it offers, and how good the mask is thought to be. */

import { byId, el, fill } from "../lib/dom.js";
import { keyButton } from "../viewer/ui/buttons.js";
import { HELD_BACK } from "./proposals.js";

/** @typedef {import("./adviser.js").Adviser} Adviser */

/** What is off and why; empty if all of it is on. @param {Adviser} adviser */
function trouble({ withheld, status }) {
  if (withheld) return `AI help is off. ${withheld}`;
  const { gestures_off: gestures, learning_off: learning } = status ?? {};
  if (!gestures && !learning) return "";
  const what = gestures && learning ? "AI help is" : gestures ? "AI clicks are" : "Learning is";
  return `${what} off. ${gestures || learning} You can go on editing by hand.`;
}

/** @param {Adviser} adviser */
function activity(adviser) {
  if (adviser.isLearning) return adviser.advice ? "Learning from what you confirmed…" : "Looking at the scan…";
  return "Confirm a corrected slice, and the slices near it learn from it.";
}

/** @param {number | null} dice @param {boolean} onceTaken */
function estimate(dice, onceTaken) {
  if (dice === null) return [el("small", { className: "muted" }, "No Dice estimate, as no model made this proposal.")];
  const title = "How well the whole layer is expected to agree with your finished mask. 1 is perfect.";
  return [
    el("span", { title }, "Estimated Dice", onceTaken && el("span", { className: "muted" }, " once taken")),
    el("strong", {}, dice.toFixed(2)),
    el("progress", { value: dice, ariaLabel: "Estimated Dice" }),
  ];
}

/**
 * @param {import("../viewer/viewer.js").Viewer} viewer @param {Adviser} adviser
 * @param {import("./proposals.js").Proposals} proposals @param {import("./objects.js").Objects} objects
 */
export function addPanel(viewer, adviser, proposals, objects) {
  const off = el("p", { id: "assist-off", className: "message warning", role: "status" });
  const flat = el("p", { id: "assist-flat", className: "muted" });
  const outcome = el("p", { id: "assist-outcome", role: "status", hidden: true });
  const news = el("p", { id: "assist-news", role: "status" });
  const take = keyButton("assist-take", "Take", "T");
  const offer = el("div", { className: "row" }, take, keyButton("assist-preview", "Preview", "⇧T"));
  const dice = el("div", { id: "assist-dice" });
  const next = keyButton("assist-next", "Next doubtful place", "G");
  const automatic = el("input", { id: "assist-automatic", type: "checkbox", checked: proposals.automatic });
  automatic.addEventListener("change", () => (proposals.automatic = automatic.checked));
  const choice = el("label", { className: "check muted" }, automatic, "Update slices out of view automatically");
  const advice = el("div", { className: "assist" }, news, offer, dice, next, choice);
  take.classList.add("primary");
  viewer.addPanel({ id: "assist", title: "AI help", open: true }).append(el("div", { className: "assist" }, off, flat, outcome, advice));

  function render() {
    const slices = proposals.waiting();
    const waiting = slices.length;
    const heldBack = !waiting && proposals.isHeldBack;
    setText(off, trouble(adviser));
    setText(news, waiting ? `Better proposals are ready for ${proposals.summary(slices)}.` : heldBack ? HELD_BACK : activity(adviser));
    news.className = waiting ? "ready" : "muted";
    news.ariaBusy = String(adviser.isLearning);
    fill(dice, ...estimate(adviser.advice?.dice ?? null, waiting > 0 || heldBack));
    byId("assist").hidden = !viewer.editable;
    setText(flat, `AI clicks add on one slice only. ${adviser.status?.objects_off}`);
    flat.hidden = !adviser.status?.objects_off || !!adviser.withheld || !!adviser.status.gestures_off;
    off.hidden = !off.textContent;
    advice.hidden = !!adviser.withheld || (!!adviser.status?.learning_off && !adviser.advice);
    offer.hidden = !waiting;
    dice.hidden = !adviser.advice;
    next.disabled = !adviser.advice;
  }
  adviser.addEventListener("status", render);
  proposals.addEventListener("change", render);
  objects.addEventListener("change", () => {
    setText(outcome, objects.outcome);
    outcome.hidden = !objects.outcome;
  });
}

/** Screen readers announce a status each time it is written. @param {HTMLElement} element @param {string} text */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
