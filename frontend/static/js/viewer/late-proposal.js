/** A proposal that is made after its scan was opened. It appears by itself until the reader begins; then it is offered. */

import { toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { pause } from "../lib/pause.js";
import { counted } from "../lib/wording.js";
import { isFinalRefusal } from "./core/outbox.js";
import { openOwn, showReading } from "./opening.js";
import { unpackSlice } from "./transfer.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */
/** @typedef {import("./transfer.js").PackedSlice} PackedSlice */

const POLL_MS = 1500;

/** @param {Viewer} viewer */
export async function awaitProposal(viewer) {
  const { reading, history } = viewer;
  if (!viewer.editable) return;
  const awaited = reading.proposal_pending || reading.awaited_layers.length > 0;
  /** The layers that wait for as long as their proposal is on offer. */
  const waiting = new Set(reading.awaited_layers);
  const decline = () => {
    waiting.clear();
    reading.awaited_layers = [];
    viewer.emit("late");
  };
  viewer.addCommand({ id: "decline-late", label: "Draw without the proposal", run: decline });
  for (let latest = reading; latest.proposal_pending;) {
    await pause(POLL_MS);
    latest = await api("GET", `/api/readings/${reading.id}/`).catch(() => latest);
    if (viewer.busy || latest.proposal_delay === reading.proposal_delay) continue;
    reading.proposal_delay = latest.proposal_delay;
    viewer.emit("late");
  }
  if (reading.edited_at || viewer.busy || history.done.length + history.undone.length > 0) return offerProposal(viewer, waiting);
  if (!awaited) return;
  viewer.ready = reading.proposal_pending = false;
  const { head } = reading;
  await showReading(viewer, await openOwn(viewer.scan.id).catch(() => reading));
  if (reading.head !== head) toast("The proposal has arrived.");
  if (reading.awaited_layers.length > 0) await offerProposal(viewer, waiting); // Work has begun in another tab.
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

/** Whether a slice was confirmed as blank, which shows that the reader went without the proposal. @param {Viewer} viewer @param {string} layer */
const wentWithout = ({ marks }, layer) =>
  marks.states[layer].some(({ counts, edited }, index) => counts.size === 0 && !edited && marks.hasConfirmed(index, [layer]));

/** @param {number} readingId */
async function fetchProposal(readingId) {
  for (; ; await pause(POLL_MS)) {
    try {
      return (await api("GET", `/api/readings/${readingId}/late-proposal/`)).slices;
    } catch (error) {
      if (isFinalRefusal(/** @type {any} */ (error).status)) throw error;
    }
  }
}

/** Taking it is one undo step, and undoing that puts it on offer again. @param {Viewer} viewer @param {Set<string>} waiting */
async function offerProposal(viewer, waiting) {
  const { reading } = viewer;
  /** @type {PackedSlice[]} */
  const slices = await fetchProposal(reading.id);
  // A layer that took its proposal on an earlier page waits too, if a restored revision makes it bare again.
  const untaken = new Set(stillWanted(viewer, slices).map(({ layer }) => layer));
  for (const { layer } of slices) if (!untaken.has(layer)) waiting.add(layer);
  const announce = () => {
    const wanted = stillWanted(viewer, slices);
    viewer.lateSlices = new Set(wanted.map(({ index }) => index)).size;
    reading.awaited_layers = [...waiting].filter((name) => wanted.some(({ layer }) => layer === name) && !wentWithout(viewer, name));
    viewer.emit("late");
  };
  const take = async () => {
    const wanted = stillWanted(viewer, slices);
    const unpacked = await Promise.all(wanted.map(async ({ layer, index, marks }) => ({ layer, index, labels: await unpackSlice(marks) })));
    await viewer.idle();
    // A layer takes its proposal only once, so none of it may be left out.
    if (wanted.some(({ layer }) => viewer.protectedIn(layer).size > 0))
      return toast("The proposal would change a layer with a locked or hidden label. Unlock or show it first.");
    toast(`Took the proposal for ${counted(viewer.applySlices("Proposal", unpacked, { edited: false }), "slice")}.`);
  };
  await viewer.idle(); // The notice moves the images, which must not happen under a stroke.
  reading.proposal_pending = false;
  announce();
  if (slices.length === 0) return;
  viewer.addCommand({ id: "take-late", label: "Take the proposal", edits: true, run: take });
  viewer.on("changed reading", announce);
}
