/** Running commands from keys and from buttons. */

import { attempt } from "../lib/actions.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */
/** @typedef {import("./types.js").Command} Command */

const TYPING = "textarea, select, input:not([type=checkbox], [type=range], [type=radio])";
/** Keys that a focused control needs for itself. @type {[string, RegExp][]} */
const OWN_KEYS = [
  ["button, a, summary, input", /^(Enter|Space)$/],
  ["input[type=range], input[type=radio]", /^(Arrow|Page|Home|End)/],
];

const [DOUBLE_CLICK_MS, DOUBLE_CLICK_PIXELS] = [500, 5];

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

/** The commands that have not ended yet. @type {WeakSet<Command>} */
const running = new WeakSet();

/** @param {Viewer} viewer @param {Command | undefined} command */
function run(viewer, command) {
  if (!command || (running.has(command) && !command.repeats)) return;
  // Looking and moving leave a half-drawn outline open. Anything else must find it drawn.
  if (!command.keepsGesture && !["Moving", "Display"].includes(command.group ?? "")) viewer.tool?.complete?.();
  if (command.edits && !viewer.mayEdit()) return;
  running.add(command);
  attempt(async () => command.run()).finally(() => running.delete(command));
}

/** @param {Viewer} viewer @param {Element} target */
const commandAt = (viewer, target) => viewer.commands.get(target.closest("[data-command]")?.getAttribute("data-command") ?? "");

/**
 * A double click, or Enter held down, presses a button once. The second press would land on whatever took the first
 * button's place: the next question, a dialog, or the image under a brush. Switches and commands that repeat are the
 * exceptions.
 * @param {Viewer} viewer
 */
function pressButtonsOnce(viewer) {
  /** @param {Event} event */
  const ignore = (event) => {
    const button = /** @type {Element} */ (event.target).closest("button:not([aria-pressed])");
    if (!button || commandAt(viewer, button)?.repeats) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.type === "click" && !button.closest("dialog")) /** @type {HTMLElement} */ (button).blur();
  };
  addEventListener("click", (event) => event.detail > 1 && ignore(event), { capture: true });
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && ignore(event), { capture: true });
  /** The last press on a button. A pointer event does not say that it is a second click. @type {PointerEvent | null} */
  let onButton = null;
  /** @param {MouseEvent} event */
  const keepFromImage = (event) => {
    if (!onButton || event.timeStamp > onButton.timeStamp + DOUBLE_CLICK_MS) return;
    if (Math.hypot(event.x - onButton.x, event.y - onButton.y) <= DOUBLE_CLICK_PIXELS) event.stopImmediatePropagation();
  };
  /** @param {PointerEvent} event */
  const pressed = (event) => (/** @type {Element} */ (event.target).closest("button") ? (onButton = event) : keepFromImage(event));
  addEventListener("pointerdown", pressed, { capture: true });
  addEventListener("dblclick", keepFromImage, { capture: true });
}

/**
 * A closed dialog's field keeps the focus for a frame or more. It would swallow the key, and `Enter` would send its form.
 * @param {KeyboardEvent} event
 */
function targetOf(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (!target.closest("dialog:not([open])")) return target;
  target.blur();
  return document.body;
}

/** @param {Viewer} viewer */
export function listenToKeys(viewer) {
  pressButtonsOnce(viewer);
  document.addEventListener("keydown", (event) => {
    const target = targetOf(event);
    if (event.defaultPrevented || document.querySelector("dialog[open]") || target.matches(TYPING)) return;
    const commands = [...viewer.commands.values()];
    for (const name of namesOf(event)) {
      const command = commands.find(({ key, otherKey }) => name === key || name === otherKey);
      const answersPreview = name === "Enter" && viewer.offered && !target.closest("#offer");
      if (!answersPreview && OWN_KEYS.some(([controls, keys]) => target.matches(controls) && keys.test(name))) return;
      if (!command) continue;
      event.preventDefault();
      return event.repeat && !command.repeats ? undefined : run(viewer, command);
    }
  });
  document.addEventListener("click", (event) => {
    const target = /** @type {Element} */ (event.target);
    // After a click with the mouse the keys go back to the image; whoever came by Tab keeps their place.
    const focused = document.activeElement;
    if (event.detail > 0 && focused instanceof HTMLElement && !focused.matches(`${TYPING}, dialog *, .pane`))
      focused.blur();
    run(viewer, commandAt(viewer, target));
  });
  // Entering a number hands the keys back to the image.
  document.addEventListener("keydown", ({ key, target }) => {
    const entered = ["Enter", "Escape"].includes(key) && target instanceof HTMLInputElement && target.type === "number";
    if (entered && !target.form) target.blur();
  });
}
