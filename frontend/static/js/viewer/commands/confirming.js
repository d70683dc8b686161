/** Confirming slices, in every layer at once. */

import { onSubmit, toast } from "../../lib/actions.js";
import { byId } from "../../lib/dom.js";
import { counted } from "../../lib/wording.js";
import { wholeBox } from "../core/seen.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

/** @param {Viewer} viewer */
export const unconfirmed = (viewer) => viewer.scan.asked_slices.filter((slice) => !viewer.marks.isConfirmed(slice));

/**
 * Where nothing is proposed, an empty slice that was merely passed must not become "no lesion".
 * @param {Viewer} viewer
 */
export const isSampled = ({ scan }) => scan.held_out;

/** @param {Viewer} viewer @param {number[]} slices @param {string} note */
export function confirmSlices(viewer, slices, note, box = wholeBox(viewer.scan.shape), confirmed = true) {
  viewer.perform(note, (edit) => {
    for (const slice of slices) for (const layer of viewer.marks.layers) edit.confirm(layer, slice, box, confirmed);
  });
}

/** Undo whatever keeps the stored slices from showing with all their masks. @param {Viewer} viewer */
export function showEverything(viewer) {
  for (const values of Object.values(viewer.hidden)) values.clear();
  if (!viewer.panes[0].visible) viewer.maximise(null);
  viewer.set({ masksShown: true, slabMm: 0 });
  viewer.emit("pen");
}

/** @param {Viewer} viewer */
function confirmCurrent(viewer) {
  if (viewer.edit) return;
  viewer.drawNow();
  const [slice] = viewer.cursor;
  const box = viewer.boxOnScreen();
  if (viewer.seen.whole.has(slice) && viewer.panes[0].visible) return confirmSlices(viewer, [slice], "Confirm");
  if (box) {
    confirmSlices(viewer, [slice], "Confirm part", box);
    return toast("Confirmed the part on screen. Space shows the rest.");
  }
  showEverything(viewer);
  toast(
    viewer.voxels.has(slice)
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
    const unseen = slices.find((slice) => !viewer.seen.whole.has(slice) && !viewer.marks.isConfirmed(slice));
    if (unseen !== undefined) throw new Error(`Slice ${unseen + 1} has not been on screen with its present masks.`);
    dialog.close();
    confirmSlices(viewer, slices, "Confirm");
    toast(`Confirmed ${counted(slices.length, "slice")}.`);
  });
  const run = () => {
    viewer.drawNow();
    if (isSampled(viewer)) return toast("This scan measures the model, so its slices are confirmed one by one.");
    if (!viewer.seen.whole.has(viewer.cursor[0]))
      return toast("This slice has not been on screen whole. Space fits it.");
    [from.value, to.value] = viewer.seen.runAround(viewer.cursor[0]).map((slice) => String(slice + 1));
    dialog.showModal();
  };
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
export function goToUnconfirmed(viewer, direction) {
  const left = direction > 0 ? unconfirmed(viewer) : unconfirmed(viewer).reverse();
  const slice = left.find((each) => (each - viewer.cursor[0]) * direction > 0) ?? left[0];
  if (slice === undefined) toast("Every slice that this scan asks for is confirmed.");
  else viewer.goTo(slice);
}

/** @param {Viewer} viewer */
export function addConfirming(viewer) {
  const group = "Confirming";
  const withdraw = () => confirmSlices(viewer, [viewer.cursor[0]], "Withdraw confirmation", undefined, false);
  viewer.addCommand({
    id: "confirm",
    label: "Confirm this slice",
    key: "c",
    group,
    edits: true,
    run: () => confirmCurrent(viewer),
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
    run: () => goToUnconfirmed(viewer, 1),
  });
  viewer.addCommand({
    id: "previous-open",
    label: "Previous unconfirmed slice",
    key: "Shift+J",
    group,
    run: () => goToUnconfirmed(viewer, -1),
  });
}
