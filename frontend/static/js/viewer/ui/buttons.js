/** Buttons that run the viewer's commands. */

import { el } from "../../lib/dom.js";

/**
 * @param {string} command @param {Partial<HTMLButtonElement>} properties
 * @param {...import("../../lib/dom.js").Child} children
 */
export function commandButton(command, properties, ...children) {
  const button = el("button", properties, ...children);
  button.dataset.command = command;
  return button;
}

/** A panel's button, which shows its key. @param {string} command @param {string} text @param {string} key */
export function keyButton(command, text, key) {
  return commandButton(command, { id: command, className: "small" }, text, " ", el("kbd", {}, key));
}
