/** A project's settings and its labelling protocol, and archiving or deleting it. */

import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, fill, projectApi } from "../lib/dom.js";
import { when } from "../lib/wording.js";
import { showLayers } from "./layers.js";
import { offerLeaving } from "./leaving.js";

const form = byId("settings", HTMLFormElement);
const typedName = byId("typed-name", HTMLInputElement);
const protocolText = byId("text", HTMLTextAreaElement);
let protocolVersion = 0;

/** @param {{ version: number, created_at: string, text: string } | undefined} protocol */
function showProtocol(protocol) {
  protocolVersion = protocol?.version ?? 0;
  fill(byId("version"), protocol ? `Version ${protocol.version}, ${when(protocol.created_at)}` : "None yet");
  protocolText.defaultValue = protocol?.text ?? "";
}

const protocolIsEdited = () => protocolText.value !== protocolText.defaultValue;

function editedSettings() {
  const inputs = [...form.querySelectorAll("input")];
  return inputs.filter((x) => (x.type === "checkbox" ? x.checked !== x.defaultChecked : x.value !== x.defaultValue));
}

async function saveProtocol() {
  const text = protocolText.value;
  showProtocol(await api("POST", `${projectApi()}protocols/`, { text, based_on: protocolVersion }));
  if (protocolText.value === text) protocolText.value = protocolText.defaultValue;
}

// Only what was edited here is sent, so that another lead's change to the rest stands.
onSubmit(form, async (values) => {
  const project = await api("PATCH", projectApi(), Object.fromEntries(editedSettings().map(({ name }) => [name, values[name]])));
  for (const input of form.querySelectorAll("input")) input[input.type === "checkbox" ? "defaultChecked" : "defaultValue"] = /** @type {never} */ (project[input.name] ?? "");
  form.reset();
  for (const id of ["project", "name-to-type"]) fill(byId(id), project.name);
  const withProtocol = protocolIsEdited();
  if (withProtocol) await saveProtocol();
  toast(withProtocol ? "The settings and the protocol are saved." : "The settings are saved.");
});
onSubmit(byId("protocol", HTMLFormElement), async () => {
  await saveProtocol();
  toast(`The protocol is saved.${editedSettings().length > 0 ? " Your changes to the settings are not saved yet." : ""}`);
});
addEventListener("beforeunload", (event) => (protocolIsEdited() || editedSettings().length > 0) && event.preventDefault());

const archive = onClick(byId("archive", HTMLButtonElement), async () => {
  await api("PUT", `${projectApi()}archive/`, { archived: archive.value === "true" });
  location.reload();
});
offerLeaving();
byId("delete").addEventListener("click", () => byId("delete-dialog", HTMLDialogElement).showModal());
byId("delete-cancel").addEventListener("click", () => byId("delete-dialog", HTMLDialogElement).close());
typedName.addEventListener("input", () => {
  byId("delete-confirm", HTMLButtonElement).disabled = typedName.value.trim() !== byId("name-to-type").textContent;
});
onSubmit(byId("delete-form", HTMLFormElement), async ({ name }) => {
  await api("DELETE", `${projectApi()}?${new URLSearchParams({ name })}`);
  location.assign("/");
});

attempt(showLayers);
attempt(async () => showProtocol((await api("GET", `${projectApi()}protocols/`))[0]));
