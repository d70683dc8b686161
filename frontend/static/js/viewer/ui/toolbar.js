/** The toolbar, and the icon, tooltip and state of every button that runs a command. */

import { byId, el, fill } from "../../lib/dom.js";
import { commandButton } from "./buttons.js";
import { icon } from "./icon.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

/** A key as it is printed on the keyboard. @param {string} key */
export function keyCap(key) {
  const caps = { ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
  return key.length === 1 ? key.toUpperCase() : (caps[/** @type {keyof caps} */ (key)] ?? key);
}

/** @param {{id: string}} command */
const buttonFor = ({ id }) => commandButton(id, { className: "icon-button" });

/** @param {Viewer} viewer */
function refresh(viewer) {
  for (const button of document.querySelectorAll("button")) {
    const command = viewer.commands.get(button.dataset.command ?? "");
    if (!command) continue;
    button.dataset.tip = command.key ? `${command.label}  ·  ${keyCap(command.key)}` : command.label;
    button.ariaKeyShortcuts = command.key ?? null;
    if (button.classList.contains("icon-button") && command.icon && !button.firstChild) {
      button.ariaLabel = command.label;
      button.append(icon(command.icon));
    }
    if (command.group === "Tools" || command.previews) button.ariaPressed = String(command.id === viewer.tool?.id);
    if (command.edits || command.previews) button.disabled = !viewer.editable;
    if (command.id === "undo") button.disabled ||= viewer.history.done.length === 0;
    if (command.id === "redo") button.disabled ||= viewer.history.undone.length === 0;
  }
}

/** @param {Viewer} viewer */
export function showToolbar(viewer) {
  const build = () => {
    const operations = [...viewer.commands.values()].filter(
      ({ id, group, icon }) => group === "Editing" && icon && !["undo", "redo"].includes(id),
    );
    fill(byId("toolbar"), ...viewer.tools.map(buttonFor), el("hr"), ...operations.map(buttonFor));
    refresh(viewer);
  };
  build();
  viewer.on("commands", build);
  viewer.on("tool changed reading", () => refresh(viewer));
  viewer.on("reading", () => viewer.tool?.edits && !viewer.editable && viewer.selectTool("window"));
  viewer.on("tool", () => {
    const id = viewer.tool?.id ?? "";
    byId("hint").textContent = viewer.tool?.hint ?? "";
    byId("tool-name").textContent = viewer.tool?.label ?? "";
    byId("stage").dataset.tool = id;
    for (const option of byId("tool-options").children) {
      if (option instanceof HTMLElement) option.hidden = !option.dataset.tools?.split(" ").includes(id);
    }
  });
}
