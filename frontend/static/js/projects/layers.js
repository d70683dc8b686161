/** A project's layers and labels in Settings, and the changes that a lead makes to them. */

import { attempt, toast } from "../lib/actions.js";
import { api, ApiError } from "../lib/api.js";
import { badge, byId, el, fill, projectApi, swatch } from "../lib/dom.js";
import { tableRow } from "../lib/table.js";
import { ask, closeDialog } from "./change-dialog.js";
import { CHOICES, labelFields, layerName, newLabel, newLayer, recipeFields, select, smallButton } from "./fields.js";
import { editLayers } from "./layer-editor.js";
import { showUnreviewed } from "./unreviewed.js";

/** @typedef {import("./fields.js").Label & {retired: boolean, merged_into: number | null}} Label */
/** @typedef {Omit<import("./fields.js").Layer, "labels"> & {retired: boolean, labels: Label[]}} Layer */

/** @type {{layers: Layer[], state: string}} */
let listed;

/** @template {{retired: boolean}} Row @param {Row[]} rows */
const inUse = (rows) => rows.filter((row) => !row.retired);

/**
 * A function that sends a change, for the layers as this page shows them.
 * @param {"POST" | "PATCH"} method @param {string} path @param {() => object} body
 */
function sender(method, path, body) {
  return async (dryRun = false) => {
    const whole = { ...body(), based_on: listed.state, dry_run: dryRun };
    const outcome = await api(method, `${projectApi()}layers/${path}`, whole).catch(async (error) => {
      if (error instanceof ApiError && error.status === 409) await refresh();
      throw error;
    });
    if (!dryRun) {
      await refresh();
      toast(outcome.summary);
    }
    return outcome;
  };
}

/** @template Row @param {Row} row @param {Row[]} rows @param {string} name @param {string} path @param {(row: Row) => unknown} key */
function moveButtons(row, rows, name, path, key) {
  const place = rows.indexOf(row);
  return [-1, 1].map((step) => {
    const order = rows.map(key);
    order.splice(place + step, 0, ...order.splice(place, 1));
    const move = () => attempt(sender("PATCH", path, () => ({ order })), button);
    const button = smallButton(step < 0 ? "↑" : "↓", `Move ${name} ${step < 0 ? "up" : "down"}`, move);
    button.disabled = !rows[place + step];
    return button;
  });
}

/** @param {string} what @param {string} path @param {boolean} retired Whether it is now. */
function retireButton(what, path, retired) {
  const action = retired ? "Restore" : "Retire";
  const send = sender("PATCH", path, () => ({ retired: !retired }));
  return smallButton(action, `${action} ${what}`, () => ask({ title: `${action} ${what}?`, action, send }));
}

/** @param {import("./fields.js").Label} draft */
function labelForm(draft) {
  const help = "DICOM SEG exports carry the coded meaning, and imports and Burden go by it.";
  return [el("div", { className: "row label-fields" }, ...labelFields(draft)), el("small", { className: "muted" }, help)];
}

/** @param {Layer} layer @param {Label} label */
function editLabel(layer, label) {
  const draft = { ...label };
  const body = () => ({ name: draft.name, color: draft.color, role: draft.role });
  const send = sender("PATCH", `${layer.name}/labels/${label.value}/`, body);
  ask({ title: `Edit the label ${label.name}`, action: "Save", fields: labelForm(draft), send });
}

/** @param {Layer} layer */
function addLabel(layer) {
  const draft = newLabel([], listed.layers);
  const send = sender("POST", `${layer.name}/labels/`, () => ({ ...draft, value: undefined }));
  ask({ title: `Add a label to ${layer.name}`, action: "Add", fields: labelForm(draft), send });
}

/** @param {Layer} layer @param {Label} label */
function mergeLabel(layer, label) {
  const others = inUse(layer.labels).filter((each) => each !== label);
  const draft = { into: others[0].value };
  const into = select(draft, "into", "Merge into", others.map((each) => [each.value, each.name]));
  const send = sender("POST", `${layer.name}/labels/${label.value}/merge/`, () => draft);
  ask({ title: `Merge the label ${label.name}`, action: "Merge…", fields: [el("label", { className: "row" }, "Into", into)], send });
}

/** @param {Layer} layer */
function editLayer(layer) {
  const draft = { ...layer };
  const others = inUse(listed.layers).filter((each) => each !== layer);
  const fields = [layerName(draft), recipeFields(draft, others.map((each) => each.name))];
  // What is left alone is not sent, since `within` shows as empty while that layer is retired.
  const keys = /** @type {const} */ (["name", "recipe", "within"]);
  const body = () => Object.fromEntries(keys.filter((key) => draft[key] !== layer[key]).map((key) => [key, draft[key]]));
  ask({ title: `Edit the layer ${layer.name}`, action: "Save", fields, send: sender("PATCH", `${layer.name}/`, body) });
}

function addLayer() {
  const [draft, editor] = [newLayer(listed.layers), el("div")];
  editLayers(editor, [draft], inUse(listed.layers));
  ask({ title: "Add a layer", action: "Add", fields: [editor], send: sender("POST", "", () => draft) });
}

/** @param {Layer} layer @param {Label} label */
function labelRow(layer, label) {
  const [what, path, labels] = [`the label ${label.name}`, `${layer.name}/labels/`, inUse(layer.labels)];
  const joined = layer.labels.find((each) => each.value === label.merged_into);
  const movable = !label.retired && labels.length > 1;
  const actions = el(
    "span",
    { className: "actions" },
    ...(movable ? moveButtons(label, labels, what, path, (each) => each.value) : []),
    smallButton("Edit", `Edit ${what}`, () => editLabel(layer, label)),
    movable && smallButton("Merge", `Merge ${what}`, () => mergeLabel(layer, label)),
    (movable || label.retired) && retireButton(what, `${path}${label.value}/`, label.retired),
  );
  const fate = label.retired && badge(joined ? `Merged into ${joined.name}` : "Retired");
  const meaning = CHOICES.meanings[label.role] ?? el("span", { className: "muted" }, "None");
  const row = tableRow(label.value, el("span", {}, swatch(label.color), label.name, " ", fate), !joined && meaning, !joined && actions);
  row.classList.toggle("muted", label.retired);
  return row;
}

/** @param {Layer} layer */
function layerBox(layer) {
  const [what, layers] = [`the layer ${layer.name}`, inUse(listed.layers)];
  const movable = !layer.retired && layers.length > 1;
  const actions = el(
    "span",
    { className: "actions" },
    !layer.retired && smallButton("Add a label", `Add a label to ${layer.name}`, () => addLabel(layer)),
    ...(movable ? moveButtons(layer, layers, what, "", (each) => each.name) : []),
    smallButton("Edit", `Edit ${what}`, () => editLayer(layer)),
    (movable || layer.retired) && retireButton(what, `${layer.name}/`, layer.retired),
  );
  const within = layer.within && ` Lies within ${layer.within}.`;
  const about = layer.retired ? badge("Retired") : el("span", { className: "muted" }, `${CHOICES.recipes[layer.recipe]}.${within}`);
  const heading = el("div", { className: "layer-heading" }, el("h3", {}, layer.name), about, actions);
  const columns = el("tr", {}, ...["Value", "Label", "Coded meaning", ""].map((text) => el("th", {}, text)));
  const rows = [...inUse(layer.labels), ...layer.labels.filter((each) => each.retired)].map((each) => labelRow(layer, each));
  const table = el("table", {}, el("thead", {}, columns), el("tbody", {}, ...rows));
  return el("section", { className: "layer-editor", ariaLabel: `Layer ${layer.name}` }, heading, !layer.retired && table);
}

async function refresh() {
  const [layers, unreviewed] = await Promise.all(["layers/", "unreviewed/"].map((path) => api("GET", projectApi() + path)));
  closeDialog();
  const focused = document.activeElement?.ariaLabel;
  listed = layers;
  fill(byId("layers"), ...[...inUse(listed.layers), ...listed.layers.filter((each) => each.retired)].map(layerBox));
  showUnreviewed(unreviewed, (path, body) => sender("POST", path, () => body));
  [...byId("layers").querySelectorAll("button")].find((button) => button.ariaLabel === focused)?.focus();
}

export async function showLayers() {
  await refresh();
  byId("add-layer").addEventListener("click", addLayer);
}
