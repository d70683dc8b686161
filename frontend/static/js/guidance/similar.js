/** Confirmed regions of other patients that look like the one on screen. */

import { el } from "../lib/dom.js";
import { counted } from "../lib/wording.js";

/**
 * @typedef {object} Similar
 * @property {number} scan
 * @property {string} name
 * @property {number} reading
 * @property {number} slice
 * @property {string} picture
 * @property {string[]} labels
 * @property {string[]} findings
 * @property {number} readers
 * @property {number | null} agreement
 * @property {string[]} details
 */

/** @param {Similar} similar */
function card({ scan, name, reading, slice, picture, labels, findings, readers, agreement, details }) {
  const href = `/scans/${scan}/?reading=${reading}&slice=${slice}`;
  const text = el(
    "div",
    {},
    el("a", { href, target: "_blank" }, `${name}, slice\u00a0${slice + 1}`),
    el("p", {}, labels.join(", ") || "Nothing drawn"),
    findings.length > 0 && el("p", { className: "muted" }, findings.join("; ")),
    agreement !== null && el("p", { className: "muted" }, `${counted(readers, "reader")}, Dice ${agreement.toFixed(2)}`),
    details.length > 0 && el("p", { className: "muted" }, details.join(" · ")),
  );
  return el("div", { className: "similar" }, el("img", { src: picture, alt: "The region, with its confirmed outline" }), text);
}

/** @param {{notice: string, regions: Similar[]}} found */
export function similarCards({ notice, regions }) {
  const tone = regions.length ? "message warning" : "muted";
  return [el("h3", {}, "Confirmed in other patients"), notice ? el("p", { className: tone }, notice) : null, ...regions.map(card)];
}
