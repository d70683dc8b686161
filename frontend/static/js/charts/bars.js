/** Named horizontal bars, each a button. */

import { el, fill } from "../lib/dom.js";

/**
 * @param {HTMLElement} container
 * @param {{ name: string, share: number, text: string, open: () => unknown }[]} bars `share` runs from 0 to 1.
 */
export function drawBars(container, bars) {
  const rows = bars.map(({ name, share, text, open }) => {
    const filled = el("span");
    filled.style.width = `${100 * share}%`;
    return el(
      "button",
      { type: "button", className: "bar", title: name, ariaLabel: `${name}: ${text}`, onclick: open },
      el("span", { className: "name" }, name),
      el("span", { className: "track" }, filled),
      el("span", { className: "number" }, text),
    );
  });
  fill(container, ...rows);
}
