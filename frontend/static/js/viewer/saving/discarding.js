/** Only the reader gives up work that the server refuses. */

import { onClick } from "../../lib/actions.js";
import { byId, el } from "../../lib/dom.js";

/** The message stays until it is answered. @param {string} text @param {() => Promise<unknown>} discard */
export function offerToDiscard(text, discard) {
  const keep = el("button", { className: "small", onclick: () => message.remove() }, "Keep it");
  const giveUp = onClick(el("button", { className: "small quiet" }, "Discard it"), async () => {
    if (!confirm("Discard this work? It is nowhere but in this browser.")) return;
    await discard();
    message.remove();
  });
  const message = el("div", { className: "message warning row", role: "alert" }, text, keep, giveUp);
  byId("toasts").append(message);
}
