/** Editing a new project's layers and labels, in place. */

import { el, fill } from "../lib/dom.js";

/** @typedef {import("../viewer/types.js").Label} Label */
/** @typedef {import("../viewer/types.js").Layer} Layer */

// Okabe and Ito's colours, which colour-blind readers can tell apart.
const PALETTE = ["#e69f00", "#cc79a7", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#56b4e9"];

/** @param {Label[]} others @returns {Label} */
export function newLabel(others) {
  const value = Math.max(0, ...others.map((label) => label.value)) + 1;
  return { value, name: "", color: PALETTE[(value - 1) % PALETTE.length] };
}

/** @param {HTMLElement} container @param {Layer[]} layers Changed as the user types. */
export function editLayers(container, layers) {
  /** @param {string} text @param {string} ariaLabel @param {() => unknown} change */
  function button(text, ariaLabel, change) {
    const element = el("button", { type: "button", className: "small quiet", ariaLabel }, text);
    element.addEventListener("click", () => {
      change();
      editLayers(container, layers);
      [...container.querySelectorAll("input")].find((input) => !input.value)?.focus();
    });
    return element;
  }

  /** @param {Layer} layer @param {Label} label */
  function labelRow(layer, label) {
    const remove = () => layer.labels.splice(layer.labels.indexOf(label), 1);
    return el(
      "div",
      { className: "row" },
      el("span", { className: "muted", title: "Its value in exported masks" }, label.value),
      bound(label, "color", { type: "color", ariaLabel: "Colour" }),
      bound(label, "name", { ariaLabel: "Label name", maxLength: 64 }),
      layer.labels.length > 1 && button("Remove", `Remove the label ${label.name}`, remove),
    );
  }

  /** @param {Layer} layer */
  function layerBox(layer) {
    const rules = { pattern: "[a-z][a-z0-9_]{0,31}", title: "Lower-case letters, digits and underscores" };
    const heading = el(
      "div",
      { className: "row" },
      bound(layer, "name", { className: "layer-name", ariaLabel: "Layer name", placeholder: "layer name", ...rules }),
      button("Add a label", `Add a label to ${layer.name}`, () => layer.labels.push(newLabel(layer.labels))),
      layers.length > 1 && button("Remove", `Remove the layer ${layer.name}`, () => layers.splice(layers.indexOf(layer), 1)),
    );
    return el("fieldset", { className: "layer-editor" }, heading, ...layer.labels.map((label) => labelRow(layer, label)));
  }

  fill(container, ...layers.map(layerBox));
}

/** @param {Record<string, any>} owner @param {string} key @param {Partial<HTMLInputElement>} properties */
function bound(owner, key, properties) {
  const input = el("input", { type: "text", required: true, ...properties, value: owner[key] });
  input.addEventListener("input", () => (owner[key] = input.value));
  return input;
}
