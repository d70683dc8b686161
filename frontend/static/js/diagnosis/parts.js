/** What the two panels share. */

import { api } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { followJob } from "../lib/jobs.js";

/** @typedef {import("../lib/dom.js").Child} Child */

/** A table whose first column names its rows and whose others are numbers. @param {Child[]} header @param {Child[][]} rows */
export function figureTable(header, rows) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const row = (tag, cells) => el("tr", {}, ...cells.map((cell, column) => el(tag, { className: column ? "number" : "" }, cell)));
  return el("table", {}, header.length > 0 && el("thead", {}, row("th", header)), el("tbody", {}, ...rows.map((cells) => row("td", cells))));
}

/** @param {string} text */
export const note = (text) => el("p", { className: "muted" }, text);

/** Start a job and show it in `place` until it is done. @param {HTMLElement} place @param {string} url @param {object} [body] */
export async function work(place, url, body) {
  await followJob(await api("POST", url, body), place);
  fill(place);
}
