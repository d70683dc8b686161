/** The audit log, of a project or of the whole installation. */

import { badge, byId, el, fill } from "../lib/dom.js";
import { PagedList } from "../lib/paged.js";
import { when } from "../lib/wording.js";

/**
 * @typedef {object} AuditEvent
 * @property {string} at
 * @property {string | null} user
 * @property {string} source
 * @property {string} action
 * @property {string} text
 * @property {number | null} project
 * @property {string | null} project_name
 * @property {number | null} scan
 * @property {string | null} scan_name
 */

/** @type {Record<string, "active" | "warning" | "bad">} */
const TONES = { changed: "active", exported: "warning", deleted: "bad", failed: "bad" };
/** @type {Record<string, string>} */
const NOBODY = { browser: "Not logged in", job: "Automatic" };
/** @type {Record<string, string>} */
const MEANS = { token: "by token", job: "by job" };
const url = `/api${location.pathname}`;
const withProjects = document.getElementById("project-column") !== null;

/** @param {string} path @param {number | null} id @param {string | null} name */
const named = (path, id, name) => (name ? el("a", { href: `/${path}/${id}/`, title: name }, name) : id && `Number ${id}, deleted`);

/** @param {AuditEvent} event */
function who({ user, source }) {
  if (user === null) return [el("span", { className: "muted" }, NOBODY[source] ?? "Command line")];
  return [user, source in MEANS && el("span", { className: "muted" }, ` ${MEANS[source]}`)];
}

/** @param {AuditEvent} event */
function eventRow(event) {
  return el(
    "tr",
    {},
    el("td", { className: "nowrap muted" }, when(event.at)),
    el("td", { className: "nowrap" }, ...who(event)),
    el("td", {}, badge(event.action, TONES[event.action])),
    el("td", {}, event.text),
    withProjects && el("td", {}, named("projects", event.project, event.project_name)),
    el("td", {}, named("scans", event.scan, event.scan_name)),
  );
}

new PagedList(url, byId("filters", HTMLFormElement), (events) => {
  fill(byId("events"), ...events.map(eventRow));
  byId("no-match").hidden = events.length > 0;
  byId("download", HTMLAnchorElement).href = `${url}csv/${location.search}`;
}).refresh();
