/** Running commands from keys and from buttons. */

import { attempt } from "../lib/actions.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */

const TYPING = "textarea, select, input:not([type=checkbox], [type=range], [type=radio])";
/** Keys that a focused control needs for itself. @type {[string, RegExp][]} */
const OWN_KEYS = [
  ["button, a, summary, input", /^(Enter|Space)$/],
  ["input[type=range], input[type=radio]", /^(Arrow|Page|Home|End)/],
];

/** The names that a key press may have been given, the likeliest first. @param {KeyboardEvent} event */
function namesOf(event) {
  const isSymbol = /^[^a-z0-9 ]$/i.test(event.key);
  if (event.altKey && !isSymbol) return [];
  const control = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const shift = event.shiftKey ? "Shift+" : "";
  const key = event.key === " " ? "Space" : event.key;
  const cased = key.length > 1 ? key : shift || control ? key.toUpperCase() : key.toLowerCase();
  // Digits go by their place, since some layouts type other signs there.
  const digit = event.code.match(/^Digit(\d)$/)?.[1];
  const names = [isSymbol ? key : shift + cased, ...(digit ? [shift + digit] : [])];
  return names.map((name) => (control ? `Ctrl+${name}` : name));
}

/** @param {Viewer} viewer @param {import("./types.js").Command | undefined} command */
function run(viewer, command) {
  if (command && (!command.edits || viewer.mayEdit())) attempt(async () => command.run());
}

/** @param {Viewer} viewer */
export function listenToKeys(viewer) {
  document.addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    if (event.defaultPrevented || document.querySelector("dialog[open]") || target.matches(TYPING)) return;
    const commands = [...viewer.commands.values()];
    for (const name of namesOf(event)) {
      const command = commands.find(({ key, otherKey }) => name === key || name === otherKey);
      const answersPreview = name === "Enter" && viewer.offered && !target.closest("#offer");
      if (!answersPreview && OWN_KEYS.some(([controls, keys]) => target.matches(controls) && keys.test(name))) return;
      if (!command) continue;
      event.preventDefault();
      return run(viewer, command);
    }
  });
  document.addEventListener("click", (event) => {
    const target = /** @type {Element} */ (event.target);
    // After a click with the mouse the keys go back to the image; whoever came by Tab keeps their place.
    const focused = document.activeElement;
    if (event.detail > 0 && focused instanceof HTMLElement && !focused.matches(`${TYPING}, dialog *, .pane`))
      focused.blur();
    run(viewer, viewer.commands.get(target.closest("[data-command]")?.getAttribute("data-command") ?? ""));
  });
  // Entering a number hands the keys back to the image.
  document.addEventListener("keydown", ({ key, target }) => {
    const entered = ["Enter", "Escape"].includes(key) && target instanceof HTMLInputElement && target.type === "number";
    if (entered && !target.form) target.blur();
  });
}
