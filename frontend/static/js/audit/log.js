/** The audit log, of a project or of the whole installation. */

import { badge, byId, el, fill } from "../lib/dom.js";
import { PagedList } from "../lib/paged.js";
import { when } from "../lib/wording.js";

/** @type {Record<string, "active" | "warning" | "bad">} */
const TONES = { changed: "active", exported: "warning", deleted: "bad" };
const url = `/api${location.pathname}`;

/** @param {{at: string, user: string | null, action: string, text: string, scan: number | null, scan_name: string | null}} event */
function eventRow(event) {
  const scan = event.scan_name ? el("a", { href: `/scans/${event.scan}/` }, event.scan_name) : event.scan && `Number ${event.scan}, deleted`;
  return el(
    "tr",
    {},
    el("td", { className: "nowrap muted" }, when(event.at)),
    el("td", { className: "nowrap" }, event.user ?? "Command line"),
    el("td", {}, badge(event.action, TONES[event.action])),
    el("td", {}, event.text),
    el("td", {}, scan),
  );
}

new PagedList(url, byId("filters", HTMLFormElement), (events) => {
  fill(byId("events"), ...events.map(eventRow));
  byId("no-match").hidden = events.length > 0;
  byId("download", HTMLAnchorElement).href = `${url}csv/${location.search}`;
}).refresh();
