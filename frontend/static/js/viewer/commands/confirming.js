/** Confirming slices, in all the layers at work at once. */

import { onSubmit, toast } from "../../lib/actions.js";
import { byId } from "../../lib/dom.js";
import { counted } from "../../lib/wording.js";
import { wholeBox } from "../core/seen.js";
import { listed } from "../wording.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

/**
 * Where nothing is proposed, an empty slice that was merely passed must not become "nothing there".
 * @param {Viewer} viewer
 */
export const isSampled = ({ scan }) => scan.held_out;

/** Says so if any of these await their proposal. @param {Viewer} viewer @param {string[]} layers @param {number[]} slices */
export function anyAwaited(viewer, layers, slices) {
  const awaited = layers.filter((layer) => slices.some((slice) => viewer.awaitsProposal(layer, slice)));
  const advice = viewer.reading.proposal_pending ? "Wait for the proposal" : "Take the proposal";
  if (awaited.length > 0) toast(`Not confirmed: ${listed(awaited)}. ${advice}, or choose to draw without it.`, "warning");
  return awaited.length > 0;
}

/**
 * Leaves out what awaits its proposal, and returns whether nothing did.
 * @param {Viewer} viewer @param {string[]} layers @param {number[]} slices @param {string} note
 */
export function confirmSlices(viewer, layers, slices, note, box = wholeBox(viewer.scan.shape), confirmed = true) {
  const leavesSome = confirmed && anyAwaited(viewer, layers, slices);
  viewer.perform(note, (edit) => {
    for (const slice of slices)
      for (const layer of layers) if (!viewer.awaitsProposal(layer, slice)) edit.confirm(layer, slice, box, confirmed);
  });
  return !leavesSome;
}

/** Undo whatever keeps the stored slices from showing with these layers. @param {Viewer} viewer @param {string[]} layers */
export function reveal(viewer, layers) {
  for (const layer of layers) viewer.hidden[layer].clear();
  if (!viewer.panes[0].visible) viewer.maximise(null);
  viewer.set({ masksShown: true, slabMm: 0 });
  viewer.emit("pen");
}

/** A command that acts on the layers at work. @param {Viewer} viewer @param {(layers: string[]) => unknown} action */
const onLayers = (viewer, action) => () => {
  const { confirming } = viewer.progress;
  return confirming.length > 0 ? action(confirming) : toast("No layer is ticked. Tick or reopen one under Layers.");
};

/** @param {Viewer} viewer @param {string[]} layers */
function confirmCurrent(viewer, layers) {
  if (viewer.edit) return;
  viewer.drawNow();
  const [slice] = viewer.cursor;
  const box = viewer.boxOnScreen(layers);
  if (viewer.seen.has(slice, layers) && viewer.panes[0].visible) return confirmSlices(viewer, layers, [slice], "Confirm");
  if (box) {
    if (confirmSlices(viewer, layers, [slice], "Confirm part", box)) toast("Confirmed the part on screen. Space shows the rest.");
    return;
  }
  reveal(viewer, layers);
  toast(
    viewer.sliceHasArrived
      ? "This is the slice with all its masks. Confirm again if they are right."
      : "This slice is still loading.",
  );
}

/** @param {Viewer} viewer */
function addRange(viewer) {
  const dialog = byId("range-dialog", HTMLDialogElement);
  const [from, to] = [byId("range-first", HTMLInputElement), byId("range-last", HTMLInputElement)];
  onSubmit(byId("range-form", HTMLFormElement), async ({ first, last }) => {
    const slices = Array.from({ length: Math.abs(last - first) + 1 }, (_, at) => Math.min(first, last) - 1 + at);
    const layers = viewer.progress.confirming;
    const unseen = slices.find((slice) => !viewer.seen.has(slice, layers) && !viewer.marks.isConfirmed(slice, layers));
    if (unseen !== undefined) throw new Error(`Slice ${unseen + 1} has not been on screen with its present masks.`);
    dialog.close();
    if (confirmSlices(viewer, layers, slices, "Confirm")) toast(`Confirmed ${counted(slices.length, "slice")}.`);
  });
  const run = onLayers(viewer, (layers) => {
    viewer.drawNow();
    if (isSampled(viewer)) return toast("This scan measures the model, so its slices are confirmed one by one.");
    if (!viewer.seen.has(viewer.cursor[0], layers))
      return toast("This slice has not been on screen whole. Space fits it.");
    [from.value, to.value] = viewer.seen.runAround(viewer.cursor[0], layers).map((slice) => String(slice + 1));
    dialog.showModal();
  });
  viewer.addCommand({
    id: "confirm-range",
    label: "Confirm a range of viewed slices",
    key: "Shift+C",
    group: "Confirming",
    edits: true,
    run,
  });
}

/** @param {Viewer} viewer @param {number} direction */
export function goToUnconfirmed(viewer, direction, layers = viewer.watched) {
  const left = viewer.progress.left(layers);
  if (direction < 0) left.reverse();
  const slice = left.find((each) => (each - viewer.cursor[0]) * direction > 0) ?? left[0];
  if (slice === undefined) toast("Every slice that this scan asks for is confirmed.");
  else viewer.goTo(slice);
}

/** @param {Viewer} viewer */
export function addConfirming(viewer) {
  const group = "Confirming";
  const withdraw = onLayers(viewer, (layers) =>
    confirmSlices(viewer, layers, [viewer.cursor[0]], "Withdraw confirmation", undefined, false),
  );
  viewer.addCommand({
    id: "confirm",
    label: "Confirm this slice",
    key: "c",
    group,
    edits: true,
    run: onLayers(viewer, (layers) => confirmCurrent(viewer, layers)),
  });
  addRange(viewer);
  viewer.addCommand({
    id: "withdraw",
    label: "Withdraw this slice's confirmation",
    key: "u",
    group,
    edits: true,
    run: withdraw,
  });
  viewer.addCommand({
    id: "next-open",
    label: "Next unconfirmed slice",
    key: "j",
    group,
    repeats: true,
    run: () => goToUnconfirmed(viewer, 1),
  });
  viewer.addCommand({
    id: "previous-open",
    label: "Previous unconfirmed slice",
    key: "Shift+J",
    group,
    repeats: true,
    run: () => goToUnconfirmed(viewer, -1),
  });
}
