/** Asking what to do with saves that the server could not merge. */

import { api } from "../../lib/api.js";
import { byId } from "../../lib/dom.js";
import { ask } from "../ui/dialogs.js";

/** @typedef {import("../core/outbox.js").Save} Save */

const MOST_NAMED = 6;

/** One save that changes each slice as these do together. @param {Save[]} saves */
function combined(saves) {
  const slices = new Map();
  for (const slice of saves.flatMap(({ body }) => body.slices)) {
    const key = `${slice.layer}:${slice.index}`;
    slices.set(key, { ...slice, before: (slices.get(key) ?? slice).before });
  }
  const basedOn = Math.min(...saves.map(({ body }) => body.based_on));
  return { ...saves.at(-1)?.body, slices: [...slices.values()], based_on: basedOn, follows: null, note: "Merged after a conflict" };
}

/** @param {{index: number}[]} slices */
function named(slices) {
  const numbers = [...new Set(slices.map(({ index }) => index + 1))].sort((a, b) => a - b);
  if (numbers.length > MOST_NAMED) return `${numbers.length} slices from ${numbers[0]} to ${numbers.at(-1)}`;
  return `${numbers.length > 1 ? "slices" : "slice"} ${numbers.join(", ")}`;
}

/** Returns the save to send in their place, if any. @param {Save[]} saves Of one reading, oldest first. */
export async function settleConflict(saves) {
  const [url, save] = [`/api/readings/${saves[0].reading}/`, combined(saves)];
  const layers = [...new Set(save.slices.map(({ layer }) => layer))];
  /** @type {import("../types.js").Reading} */
  const reading = await api("GET", url);
  const whole = reading.status === "finished";
  const finished = whole || reading.layers.some((part) => part.finished && layers.includes(part.name));
  for (const element of document.querySelectorAll(".conflict-slices")) element.textContent = named(save.slices);
  byId("finished-what").textContent = whole ? "This scan" : "A layer";
  let choice = "";
  while (!(choice = await ask(finished ? "finished-meanwhile-dialog" : "conflict-dialog")));
  if (!finished) return { ...save, prefer: choice };
  if (choice === "leave") return null;
  await api("POST", `${url}reopen/`, { layers });
  return save;
}
