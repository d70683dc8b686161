/** Telling a hand that rests on the screen, while its pen draws, from fingers that mean something. */

import { byId } from "../lib/dom.js";

// A pen that is lifted between two strokes may leave the screen's range for this long, while the hand stays down.
const PEN_NEAR_MS = 500;

/**
 * Keep touches from the page while a pen is down, and from the images while one is near.
 * @param {() => void} penLanded Drops what a hand that landed before the pen has begun.
 */
export function rejectPalms(penLanded) {
  let [penIsDown, penSeenAt] = [false, -Infinity];
  /** Each stays rejected until it is lifted. @type {Set<number>} */
  const palms = new Set();
  /** @type {Set<number>} */
  const touching = new Set();
  let lastLiftedWasPalm = false;

  /** @param {PointerEvent} event */
  const followPen = ({ type, buttons, timeStamp }) => {
    [penIsDown, penSeenAt] = [buttons !== 0, timeStamp];
    if (type !== "pointerdown") return;
    for (const id of touching) palms.add(id);
    penLanded();
  };
  /** @param {PointerEvent} event */
  const followTouch = (event) => {
    const { type, pointerId: id, target, timeStamp } = event;
    if (type === "pointerdown") {
      const penIsNear = timeStamp < penSeenAt + PEN_NEAR_MS && byId("stage").contains(/** @type {Node} */ (target));
      touching.add(id);
      if (penIsDown || penIsNear) palms.add(id);
    }
    if (palms.has(id)) event.stopPropagation();
    if (type === "pointerup" || type === "pointercancel") {
      touching.delete(id);
      lastLiftedWasPalm = palms.delete(id);
    }
  };
  for (const name of /** @type {const} */ (["pointerdown", "pointermove", "pointerup", "pointercancel"])) {
    /** @param {PointerEvent} event */
    const follow = (event) => {
      if (event.pointerType === "touch") return followTouch(event);
      if (event.pointerType === "pen") followPen(event);
    };
    addEventListener(name, follow, true);
  }
  let palmClicked = false;
  /** A double click does not say what made it, but its clicks do. @param {MouseEvent} event */
  const dropPalmsClick = (event) => {
    if (event.type === "click") palmClicked = lastLiftedWasPalm && "pointerType" in event && event.pointerType === "touch";
    if (!palmClicked) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", dropPalmsClick, true);
  addEventListener("dblclick", dropPalmsClick, true);
}
