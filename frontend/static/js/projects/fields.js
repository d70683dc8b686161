/** The fields of a layer and of a label, for New project and for Settings. They change what they are given, in place. */

import { el, fill, pageData } from "../lib/dom.js";

/** @typedef {{value: number, name: string, color: string, role: string}} Label */
/** @typedef {{name: string, recipe: string, within: string, labels: Label[]}} Layer */

/** @type {{meanings: Record<string, string>, recipes: Record<string, string>, general: string, palette: string[]}} */
export const CHOICES = pageData("choices");

/** The name for which each label's coded meaning was chosen. @type {WeakMap<Label, {name: string, role: string}>} */
const chosen = new WeakMap();

/** @param {Label[]} siblings @param {Layer[]} layers All, so that it gets the colour least used. @returns {Label} */
export function newLabel(siblings, layers) {
  const colors = layers.flatMap((layer) => layer.labels.map((label) => label.color));
  const uses = (/** @type {string} */ color) => colors.filter((each) => each === color).length;
  const [color] = [...CHOICES.palette].sort((a, b) => uses(a) - uses(b));
  return { value: Math.max(0, ...siblings.map((label) => label.value)) + 1, name: "", color, role: "" };
}

/** @param {Layer[]} others @returns {Layer} */
export function newLayer(others) {
  return { name: "", recipe: CHOICES.general, within: "", labels: [newLabel([], others)] };
}

/** @param {string} text @param {string} ariaLabel @param {() => unknown} onclick */
export function smallButton(text, ariaLabel, onclick) {
  return el("button", { type: "button", className: "small quiet", ariaLabel, onclick }, text);
}

/** @param {Record<string, any>} owner @param {string} key @param {Partial<HTMLInputElement>} properties */
function input(owner, key, properties) {
  const element = el("input", { type: "text", required: true, ...properties, value: owner[key] });
  element.addEventListener("input", () => (owner[key] = element.value));
  return element;
}

/** @param {Record<string, any>} owner @param {string} key @param {string} ariaLabel @param {[unknown, string][]} choices */
export function select(owner, key, ariaLabel, choices) {
  const options = choices.map(([value, text]) => el("option", { value: String(value), selected: value === owner[key] }, text));
  const element = el("select", { ariaLabel }, ...options);
  element.addEventListener("input", () => (owner[key] = choices[element.selectedIndex][0]));
  return element;
}

/** A coded meaning holds for the name that it was chosen for, and goes when that is edited. @param {Label} label */
export function labelFields(label) {
  const name = input(label, "name", { ariaLabel: "Label name", placeholder: "Label name", maxLength: 64 });
  const meaning = select(label, "role", "Coded meaning", [["", "No coded meaning"], ...Object.entries(CHOICES.meanings)]);
  const note = el("small", { className: "changed", role: "status" });
  const remember = () => chosen.set(label, { name: label.name.trim().toLowerCase(), role: label.role });
  function follow() {
    const was = chosen.get(label) ?? label;
    const lost = was.role && was.name && was.name !== label.name.trim().toLowerCase();
    meaning.value = label.role = lost ? "" : was.role;
    fill(note, lost && `No longer coded as ${CHOICES.meanings[was.role]}. Choose that again if it still applies.`);
  }
  if (!chosen.has(label)) remember();
  follow();
  name.addEventListener("input", follow);
  name.addEventListener("change", () => label.role && remember());
  meaning.addEventListener("input", () => {
    remember();
    follow();
  });
  return [input(label, "color", { type: "color", ariaLabel: "Colour" }), name, meaning, note];
}

/** @param {Layer} layer */
export function layerName(layer) {
  const rules = { pattern: "[a-z][a-z0-9_]{0,31}", title: "Lower-case letters, digits and underscores" };
  return input(layer, "name", { className: "layer-name", ariaLabel: "Layer name", placeholder: "layer name", ...rules });
}

/** @param {Layer} layer @param {string[]} others The names of the layers that it could lie within. */
export function recipeFields(layer, others) {
  const containers = others.map((name) => /** @type {[string, string]} */ ([name, name]));
  return el(
    "div",
    { className: "recipe-fields" },
    el("label", { className: "field" }, el("small", {}, "Recipe"), select(layer, "recipe", "Recipe", Object.entries(CHOICES.recipes))),
    el("label", { className: "field" }, el("small", {}, "Lies within"), select(layer, "within", "Lies within", [["", "No layer"], ...containers])),
  );
}
