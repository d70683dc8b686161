/** Showing what another tab or browser has saved, once a save has been merged with it. */

import { toast } from "../../lib/actions.js";
import { api } from "../../lib/api.js";
import { counted } from "../../lib/wording.js";
import { Edit } from "../core/edit.js";
import { standingOf, updateReading } from "../opening.js";
import { fetchMarks } from "../transfer.js";

/**
 * Returns false, and changes nothing, if the reader has gone on editing meanwhile.
 * @param {import("../viewer.js").Viewer} viewer @param {() => boolean} allIsSaved
 */
export async function catchUp(viewer, allIsSaved) {
  const { marks } = viewer;
  const latest = await api("GET", `/api/readings/${viewer.reading.id}/`);
  if (latest.layers_revision !== viewer.layersRevision) throw new Error("The project's labels have changed. Reload the page.");
  /** @param {import("../core/marks.js").MaskSlice} slice */
  const differs = ({ layer, index, labels }) => indexedDB.cmp(labels, marks.slice(layer, index)) !== 0;
  const slices = await fetchMarks(latest.id, { revision: latest.head, wanted: differs });
  if (viewer.busy || !allIsSaved()) return false;
  const edit = new Edit(marks, "Merge");
  for (const slice of slices) edit.restore(slice);
  viewer.history.forgetUnder(edit);
  for (const { layer, index, relabelled } of edit.slices) if (relabelled) viewer.seen.whole[layer].delete(index);
  updateReading(viewer, { head: latest.head, ...standingOf(latest) });
  viewer.emit("changed", { note: edit.note, slices: edit.changedSlices(), merged: true });
  const count = new Set(slices.map(({ index }) => index)).size;
  if (count > 0) toast(`Merged with changes to ${counted(count, "slice")} made in another tab or browser.`);
  return true;
}
