/** A proposal that is made after its scan was opened. It appears by itself until the reader begins; then it is offered. */

import { toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { pause } from "../lib/pause.js";
import { counted } from "../lib/wording.js";
import { openOwn, showReading } from "./opening.js";
import { unpackSlice } from "./transfer.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */
/** @typedef {import("./transfer.js").PackedSlice} PackedSlice */

const POLL_MS = 1500;

/** @param {Viewer} viewer */
export async function awaitProposal(viewer) {
  const { reading, history } = viewer;
  if (!viewer.editable) return;
  const awaited = reading.proposal_pending;
  for (let latest = reading; latest.proposal_pending;) {
    await pause(POLL_MS);
    latest = await api("GET", `/api/readings/${reading.id}/`).catch(() => latest);
  }
  if (reading.edited_at || viewer.busy || history.done.length + history.undone.length > 0) return offerProposal(viewer);
  if (!awaited) return;
  viewer.ready = reading.proposal_pending = false;
  const { head } = reading;
  await showReading(viewer, await openOwn(viewer.scan.id).catch(() => reading));
  if (reading.head !== head) toast("The proposal has arrived.");
}

/**
 * Those that are untouched, in layers that have taken no proposal of any kind.
 * @param {Viewer} viewer @param {PackedSlice[]} slices
 */
function stillWanted(viewer, slices) {
  const { marks } = viewer;
  /** @param {string} layer */
  const isBare = (layer) => marks.states[layer].every(({ counts }, index) => counts.size === 0 || !marks.isUntouched(layer, index));
  const bare = marks.layers.filter(isBare);
  return slices.filter(({ layer, index }) => bare.includes(layer) && viewer.takesProposal(layer, index));
}

/** Taking it is one undo step, and undoing that puts it on offer again. @param {Viewer} viewer */
async function offerProposal(viewer) {
  const { slices } = await api("GET", `/api/readings/${viewer.reading.id}/late-proposal/`);
  const announce = () => {
    viewer.lateSlices = new Set(stillWanted(viewer, slices).map(({ index }) => index)).size;
    viewer.emit("late");
  };
  const take = async () => {
    const wanted = stillWanted(viewer, slices);
    const unpacked = await Promise.all(wanted.map(async ({ layer, index, marks }) => ({ layer, index, labels: await unpackSlice(marks) })));
    await viewer.idle();
    toast(`Took the proposal for ${counted(viewer.applySlices("Proposal", unpacked, { edited: false }), "slice")}.`);
  };
  await viewer.idle(); // The notice moves the images, which must not happen under a stroke.
  viewer.reading.proposal_pending = false;
  announce();
  if (slices.length === 0) return;
  viewer.addCommand({ id: "take-late", label: "Take the proposal", edits: true, run: take });
  viewer.on("changed reading", announce);
}
