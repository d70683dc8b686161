/** The administrator's list of PACS addresses. */

import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { badge, byId, el, fill } from "../lib/dom.js";

/**
 * @typedef {object} Server
 * @property {number} id
 * @property {string} name
 * @property {string} url
 * @property {string} username
 * @property {boolean} has_secret
 * @property {string} token_url
 * @property {string} scope
 * @property {number} timeout_seconds
 * @property {number[]} projects
 */

const editor = byId("editor", HTMLDialogElement);
const form = byId("server", HTMLFormElement);
const inputs = [...form.querySelectorAll("input")];
const projectBoxes = inputs.filter((input) => input.dataset.project);
/** @type {Server | null} */
let edited = null;

/** @param {Server | null} server */
function edit(server) {
  edited = server;
  form.reset();
  for (const input of inputs) {
    if (server && input.name in server) input.value = String(server[/** @type {keyof Server} */ (input.name)]);
    if (input.name === "secret") input.placeholder = server?.has_secret ? "Unchanged" : "";
  }
  for (const box of projectBoxes) box.checked = server?.projects.includes(Number(box.dataset.project)) ?? false;
  editor.showModal();
}

/** @param {Server} server */
function row(server) {
  const url = `/api/pacs/${server.id}/`;
  const actions = {
    async Test() {
      await api("POST", `${url}check/`);
      toast(`${server.name} answers.`);
    },
    async Edit() {
      edit(server);
    },
    async Remove() {
      if (!confirm(`Remove ${server.name}? Scans imported from it stay.`)) return;
      await api("DELETE", url);
      await refresh();
    },
  };
  const buttons = Object.entries(actions).map(([name, action]) => onClick(el("button", { className: "small" }, name), action));
  const projects = projectBoxes.filter((box) => server.projects.includes(Number(box.dataset.project)));
  return el(
    "tr",
    {},
    el("td", {}, server.name),
    el("td", {}, server.url, " ", [server.url, server.token_url].some((address) => address.startsWith("http:")) && badge("not encrypted", "warning")),
    el("td", {}, projects.map((box) => box.parentElement?.textContent).join(", ") || badge("none yet")),
    el("td", { className: "number" }, ...buttons),
  );
}

async function refresh() {
  const servers = await api("GET", "/api/pacs/");
  fill(byId("servers"), ...servers.map(row));
  byId("none").hidden = servers.length > 0;
  byId("list").hidden = servers.length === 0;
}

onSubmit(form, async (values) => {
  const projects = projectBoxes.filter((box) => box.checked).map((box) => Number(box.dataset.project));
  const body = { ...values, secret: values.secret || undefined, projects };
  await (edited ? api("PUT", `/api/pacs/${edited.id}/`, body) : api("POST", "/api/pacs/", body));
  editor.close();
  await refresh();
});
byId("add").addEventListener("click", () => edit(null));
byId("cancel").addEventListener("click", () => editor.close());
attempt(refresh);
