/** A project's settings and its labelling protocol. */

import { attempt, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill, projectApi, swatch } from "../lib/dom.js";
import { when } from "../lib/wording.js";

/** @param {{ version: number, created_at: string, text: string } | undefined} protocol */
function showProtocol(protocol) {
  fill(byId("version"), protocol ? `Version ${protocol.version}, ${when(protocol.created_at)}` : "None yet");
  byId("text", HTMLTextAreaElement).value = protocol?.text ?? "";
}

/** @param {import("./layer-editor.js").Layer} layer */
function layerRow({ name, labels }) {
  const items = labels.map((label) => el("span", {}, swatch(label.color), `${label.value} ${label.name}`));
  return el("div", { className: "row" }, el("code", {}, name), ...items);
}

onSubmit(byId("settings", HTMLFormElement), async (values) => {
  fill(byId("project"), (await api("PATCH", projectApi(), values)).name);
  toast("The settings are saved.");
});
onSubmit(byId("protocol", HTMLFormElement), async (values) => {
  showProtocol(await api("POST", `${projectApi()}protocols/`, values));
  toast("The protocol is saved.");
});
attempt(async () => {
  showProtocol((await api("GET", `${projectApi()}protocols/`))[0]);
  fill(byId("layers"), ...(await api("GET", projectApi())).layers.map(layerRow));
});
