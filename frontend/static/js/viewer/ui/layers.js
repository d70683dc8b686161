/** The layers: how far each has got, whose mask is its ground truth, and whether it is confirmed with the others. */

import { attempt, toast } from "../../lib/actions.js";
import { byId, el, fill } from "../../lib/dom.js";
import { reopen } from "../commands/reading.js";
import { switchReading } from "../opening.js";
import { listed, nameOf } from "../wording.js";
import { labelRows } from "./labels.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

/** @param {Viewer} viewer */
const storedAs = ({ scan }) => `contourloop-layers-left-out-${scan.project.id}`;

/** Those left out are what is kept, so that a layer added later is confirmed too. @param {Viewer} viewer */
function rememberChoice(viewer) {
  const leftOut = viewer.layers.filter(({ name }) => viewer.progress.chosen.get(name) === false);
  localStorage.setItem(storedAs(viewer), JSON.stringify(leftOut.map(({ id }) => id)));
}

/** @param {Viewer} viewer */
function recallChoice(viewer) {
  const ids = JSON.parse(localStorage.getItem(storedAs(viewer)) ?? "[]");
  const leftOut = viewer.layers.filter(({ id }) => ids.includes(id));
  if (leftOut.length < viewer.layers.length) for (const { name } of leftOut) viewer.progress.chosen.set(name, false);
}

/** @param {Viewer} viewer @param {string} layer */
function truthLine(viewer, layer) {
  const holder = viewer.truthOf(layer);
  if (!holder) return [viewer.reading.status === "open" ? "Not ground truth yet" : "Not ground truth"];
  if (holder === viewer.reading) return ["Ground truth: this reading"];
  /** @param {Event} event */
  const go = (event) => {
    event.preventDefault();
    switchReading(viewer, holder.id);
  };
  return ["Ground truth: ", el("a", { href: `?reading=${holder.id}`, title: `Show ${nameOf(holder)}`, onclick: go }, nameOf(holder))];
}

/** @param {Viewer} viewer @param {string} layer */
function headingFor(viewer, layer) {
  const { progress } = viewer;
  const [name, alone] = [listed([layer]), viewer.layers.length === 1];
  const tick = el("input", { type: "checkbox", ariaLabel: `Confirm ${name}` });
  const [state, truth] = [el("span", { className: "state" }), el("p", { className: "truth" })];
  const action = el("button", { className: "small" });
  tick.onchange = () => {
    progress.chosen.set(layer, tick.checked);
    rememberChoice(viewer);
    viewer.emit("layers");
    viewer.redraw();
  };
  viewer.on("reading layers", () => fill(truth, ...truthLine(viewer, layer)));
  viewer.on("reading layers changed", () => {
    const { finished, inherited } = progress.parts[layer];
    const done = progress.isDone(layer);
    const closed = finished || viewer.reading.status === "finished";
    tick.hidden = alone || !viewer.editable;
    tick.disabled = done;
    tick.checked = progress.confirming.includes(layer);
    const superseded = viewer.superseded.some((each) => each.name === layer);
    state.textContent = superseded ? "Superseded" : finished ? "Finished" : done ? "Inherited" : progress.fraction([layer]);
    state.title = inherited ? "It came from another reading, and stays that one's unless you change it." : "Slices confirmed";
    state.className = `state ${superseded ? "superseded" : done ? "done" : ""}`;
    action.hidden = alone || !viewer.isOwn || (done && !closed);
    action.textContent = closed ? "Reopen" : "Finish";
    action.ariaLabel = action.title = `${action.textContent} ${name}`;
    action.dataset.command = closed ? "" : `finish-layer-${layer}`;
    action.onclick = closed ? () => attempt(() => reopen(viewer, [layer])) : null;
  });
  const title = el("label", { title: alone ? name : `Confirming and finishing act on ${name} while it is ticked` }, tick, el("h3", {}, name));
  action.hidden = tick.hidden = true;
  return [el("div", { className: "layer-heading" }, title, state, action), truth];
}

/** @param {Viewer} viewer */
export function showLayers(viewer) {
  recallChoice(viewer);
  const rows = labelRows(viewer);
  for (const { name } of viewer.layers) {
    const group = el("div", { className: "layer", role: "group", ariaLabel: name }, ...headingFor(viewer, name), ...rows[name]);
    group.dataset.layer = name;
    byId("labels").append(group);
  }
  viewer.on("reading", () => (byId("layers-hint").hidden = viewer.layers.length === 1 || !viewer.editable));
  viewer.on("adopted", (layer) => {
    const holder = viewer.truthOf(layer);
    if (holder && holder !== viewer.reading)
      toast(`Your ${listed([layer])} will take the place of ${nameOf(holder)} once you finish that layer.`);
  });
  viewer.emit("pen");
}
