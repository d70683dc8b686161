/** A project's settings and its labelling protocol, and archiving or deleting it. */

import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, fill, projectApi } from "../lib/dom.js";
import { when } from "../lib/wording.js";
import { showLayers } from "./layers.js";
import { offerLeaving } from "./leaving.js";

const form = byId("settings", HTMLFormElement);
const typedName = byId("typed-name", HTMLInputElement);
let protocolVersion = 0;

/** @param {{ version: number, created_at: string, text: string } | undefined} protocol */
function showProtocol(protocol) {
  protocolVersion = protocol?.version ?? 0;
  fill(byId("version"), protocol ? `Version ${protocol.version}, ${when(protocol.created_at)}` : "None yet");
  byId("text", HTMLTextAreaElement).value = protocol?.text ?? "";
}

// Only what was edited here is sent, so that another lead's change to the rest stands.
onSubmit(form, async (values) => {
  const inputs = [...form.querySelectorAll("input")];
  const edited = inputs.filter((x) => (x.type === "checkbox" ? x.checked !== x.defaultChecked : x.value !== x.defaultValue));
  const project = await api("PATCH", projectApi(), Object.fromEntries(edited.map(({ name }) => [name, values[name]])));
  for (const input of inputs) input[input.type === "checkbox" ? "defaultChecked" : "defaultValue"] = /** @type {never} */ (project[input.name]);
  form.reset();
  for (const id of ["project", "name-to-type"]) fill(byId(id), project.name);
  toast("The settings are saved.");
});
onSubmit(byId("protocol", HTMLFormElement), async (values) => {
  showProtocol(await api("POST", `${projectApi()}protocols/`, { ...values, based_on: protocolVersion }));
  toast("The protocol is saved.");
});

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
