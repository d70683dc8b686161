/** The scans that were finished before a label or layer was added, and a lead's two ways to settle them. */

import { byId, el, fill } from "../lib/dom.js";
import { counted } from "../lib/wording.js";
import { ask } from "./change-dialog.js";

/** @typedef {{layer: string, value: number | null, label: string, scans: {id: number, name: string}[]}} Group */
/** @typedef {(path: string, body: object) => import("./change-dialog.js").Question["send"]} Sender */

const SHOWN_AT_ONCE = 24;

/** @param {Group} group @param {Sender} sender */
function groupBox({ layer, value, label, scans }, sender) {
  const what = value === null ? `the layer ${layer}` : `${label} in ${layer}`;
  const boxes = scans.map(({ name }) => el("input", { type: "checkbox", checked: true, ariaLabel: name }));
  const all = el("input", { type: "checkbox", checked: true });
  const chosen = () => scans.filter((_, place) => boxes[place].checked).map((scan) => scan.id);

  /** @param {string} action @param {string} path @param {(count: string) => string} title */
  function button(action, path, title) {
    const onclick = () => ask({ title: title(counted(chosen().length, "scan")), action, send: sender(path, { scans: chosen() }) });
    return el("button", { type: "button", onclick }, action);
  }
  const buttons = [button("Send back", `${layer}/send-back/`, (count) => `Send ${count} back, to be read for ${what}?`)];
  if (value !== null) {
    buttons.push(button("Declare absent", `${layer}/labels/${value}/absent/`, (count) => `Declare ${label} absent from ${count}?`));
  }
  const items = scans.map(({ id, name }, place) => el("li", {}, boxes[place], el("a", { href: `/scans/${id}/` }, name)));
  const list = el(
    "details",
    { open: scans.length <= SHOWN_AT_ONCE },
    el("summary", { className: "muted" }, "Choose scans"),
    el("ul", { className: "scan-choices" }, el("li", {}, el("label", {}, all, "All")), ...items),
  );
  list.addEventListener("change", (event) => {
    if (event.target === all) for (const box of boxes) box.checked = all.checked;
    all.checked = chosen().length === scans.length;
    for (const each of buttons) each.disabled = chosen().length === 0;
  });
  const title = el("h3", {}, `${counted(scans.length, "scan")} unreviewed for ${what}`);
  const heading = el("div", { className: "row spread" }, title, el("span", { className: "row" }, ...buttons));
  return el("section", { className: "layer-editor", ariaLabel: `Unreviewed for ${what}` }, heading, list);
}

/** @param {Group[]} groups @param {Sender} sender */
export function showUnreviewed(groups, sender) {
  byId("unreviewed").hidden = groups.length === 0;
  fill(byId("unreviewed-groups"), ...groups.map((group) => groupBox(group, sender)));
}
