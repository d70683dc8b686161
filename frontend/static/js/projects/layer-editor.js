/** Editing layers that do not exist yet, with their labels, in place. */

import { el, fill } from "../lib/dom.js";
import { CHOICES, labelFields, layerName, newLabel, recipeFields, smallButton } from "./fields.js";

/** @typedef {import("./fields.js").Layer} Layer */

/** The layers whose recipe went with a name. @type {WeakSet<Layer>} */
const reset = new WeakSet();

/** @param {HTMLElement} container @param {Layer[]} layers Changed as the user types. @param {Layer[]} [existing] */
export function editLayers(container, layers, existing = []) {
  /** @type {(() => void)[]} */
  const recipeDrawers = [];

  /** @param {string} text @param {string} ariaLabel @param {() => unknown} change */
  const button = (text, ariaLabel, change) =>
    smallButton(text, ariaLabel, () => {
      change();
      editLayers(container, layers, existing);
      [...container.querySelectorAll("input")].find((input) => !input.value)?.focus();
    });

  /**
   * A recipe for an organ says nothing about a layer of another name, nor about the layers inside that one.
   * @param {Layer} layer @param {string} oldName @param {string} newName
   */
  function renamed(layer, oldName, newName) {
    const inside = layers.filter((each) => oldName && each.within === oldName);
    for (const each of inside) each.within = newName;
    for (const each of [layer, ...inside].filter(({ recipe }) => recipe !== CHOICES.general)) {
      each.recipe = CHOICES.general;
      reset.add(each);
    }
  }

  /** @param {Layer} layer */
  function recipeBox(layer) {
    const box = el("div");
    function draw() {
      const others = [...existing, ...layers].filter((each) => each !== layer && each.name).map((each) => each.name);
      const note = "No longer treated as a layer of the chest. Choose a lung recipe again if it still applies.";
      fill(box, recipeFields(layer, others), reset.has(layer) && el("small", { className: "changed", role: "status" }, note));
    }
    box.addEventListener("input", () => {
      reset.delete(layer);
      box.querySelector(".changed")?.remove();
    });
    recipeDrawers.push(draw);
    draw();
    return box;
  }

  /** @param {Layer} layer @param {import("./fields.js").Label} label */
  function labelRow(layer, label) {
    const remove = () => layer.labels.splice(layer.labels.indexOf(label), 1);
    return el(
      "div",
      { className: "row label-fields" },
      el("span", { className: "muted", title: "Its value in exported masks" }, label.value),
      ...labelFields(label),
      layer.labels.length > 1 && button("Remove", `Remove the label ${label.name}`, remove),
    );
  }

  /** @param {Layer} layer */
  function layerBox(layer) {
    const name = layerName(layer);
    let [oldName, named] = [layer.name, Boolean(layer.name)];
    name.addEventListener("input", () => {
      if (!layer.name) return;
      if (named) renamed(layer, oldName, layer.name);
      oldName = layer.name;
      for (const draw of recipeDrawers) draw();
    });
    name.addEventListener("change", () => (named = true));
    function remove() {
      layers.splice(layers.indexOf(layer), 1);
      renamed(layer, oldName, "");
    }
    const add = () => layer.labels.push(newLabel(layer.labels, [...existing, ...layers]));
    const heading = el(
      "div",
      { className: "row" },
      name,
      button("Add a label", `Add a label to ${layer.name}`, add),
      layers.length > 1 && button("Remove", `Remove the layer ${layer.name}`, remove),
    );
    const labels = layer.labels.map((label) => labelRow(layer, label));
    return el("fieldset", { className: "layer-editor" }, heading, recipeBox(layer), ...labels);
  }

  fill(container, ...layers.map(layerBox));
}
