/** The list of keys, the labelling protocol, and excluding a scan. */

import { onSubmit } from "../../lib/actions.js";
import { api } from "../../lib/api.js";
import { byId, el, fill } from "../../lib/dom.js";
import { when } from "../../lib/wording.js";
import { setExclusion } from "../commands/reading.js";
import { keyCap } from "./toolbar.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

/**
 * Open a dialog, and give the value of the button that closed it; "" for Esc.
 * @param {string} id @returns {Promise<string>}
 */
export function ask(id) {
  const dialog = byId(id, HTMLDialogElement);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/** @param {Viewer} viewer */
function showKeys(viewer) {
  const listed = [...viewer.commands.values()].filter(({ group, key }) => group && key);
  const order = ["Tools", "Editing", "Confirming", "Moving", "Display", "Labels"];
  const sections = [...new Set([...order, ...listed.map(({ group }) => group)])].map((heading) => {
    const rows = listed
      .filter(({ group }) => group === heading)
      .map(({ label, key = "" }) => el("div", {}, el("dt", {}, label), el("dd", {}, el("kbd", {}, keyCap(key)))));
    return el("section", {}, el("h3", {}, heading), el("dl", {}, ...rows));
  });
  fill(byId("keys"), ...sections);
  return ask("keys-dialog");
}

/** @param {Viewer} viewer */
async function showProtocol(viewer) {
  /** @type {{version: number, text: string, created_at: string}[]} */
  const versions = await api("GET", `/api/projects/${viewer.scan.project.id}/protocols/`);
  const select = byId("protocol-version", HTMLSelectElement);
  fill(
    select,
    ...versions.map(({ version, created_at }) => el("option", {}, `Version ${version}, ${when(created_at)}`)),
  );
  select.hidden = versions.length === 0;
  const show = () => {
    byId("protocol-text").textContent =
      versions[select.selectedIndex]?.text ??
      "This project has no protocol yet. Its lead can write one under Settings.";
  };
  select.onchange = show;
  show();
  await ask("protocol-dialog");
}

/** @param {Viewer} viewer */
export function addDialogs(viewer) {
  const exclusion = byId("exclude-dialog", HTMLDialogElement);
  onSubmit(byId("exclude-form", HTMLFormElement), async ({ reason }) => {
    await setExclusion(viewer, reason.trim());
    exclusion.close();
  });
  for (const button of document.querySelectorAll("dialog [data-close]"))
    button.addEventListener("click", () => button.closest("dialog")?.close());
  const commands = [
    {
      id: "protocol",
      label: "Labelling protocol",
      key: "p",
      icon: "M6 3h9l4 4v14H6zM14 3v5h5M9 12h7M9 16h7",
      run: () => showProtocol(viewer),
    },
    {
      id: "exclude",
      label: "Exclude this scan",
      key: "Shift+E",
      icon: "M12 3a9 9 0 1 0 0 18 9 9 0 1 0 0-18M5.7 5.7l12.6 12.6",
      run: () => exclusion.showModal(),
    },
    {
      id: "keys",
      label: "Keys",
      key: "?",
      icon: "M12 3a9 9 0 1 0 0 18 9 9 0 1 0 0-18M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.3-1 .9-1 1.7M12 16.5v.5",
      run: () => showKeys(viewer),
    },
  ];
  for (const command of commands) viewer.addCommand({ ...command, group: "Scan" });
}
