/** Timing ContourLoop's viewer, from inside its page. */

import { viewer } from "/static/js/viewer/main.js";
import { painted, presented, timeSteps } from "./timing.js";

const [pane] = viewer.panes;
let onDrawn = null;
viewer.on("drawn", (drawn) => {
  if (drawn !== pane) return;
  onDrawn?.();
  onDrawn = null;
});

export const isLoaded = () => viewer.voxels.slices.every((_, index) => viewer.voxels.has(index));
export const readingId = () => viewer.reading.id;
export const hasLungs = () => viewer.marks.counts("lungs", viewer.cursor[0]).size > 0;

/** Each step is an arrow key's press. */
export function steps(indices) {
  viewer.goTo(indices[0] - 1);
  const step = () => {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown", bubbles: true }));
    return new Promise((resolve) => (onDrawn = () => resolve(presented())));
  };
  return timeSteps(step, indices);
}

/** Milliseconds from a real pointer movement to its frame. Timing the presentation costs time, so slices take turns. */
export const strokeTimes = { painted: [], presented: [] };
pane.element.addEventListener("pointermove", ({ timeStamp }) => {
  const [times, shown] = viewer.cursor[0] % 2 ? [strokeTimes.painted, painted] : [strokeTimes.presented, presented];
  if (viewer.edit) onDrawn ??= async () => times.push((await shown()) - timeStamp);
});

export async function viewAll() {
  for (let index = 0; index < viewer.scan.shape[0]; index++) {
    viewer.goTo(index);
    await new Promise(requestAnimationFrame);
  }
  viewer.goTo(viewer.scan.shape[0] >> 1);
}

/** Where on the page a voxel of the right lung is. */
export function rightLung() {
  const [slice, , columns] = [viewer.cursor[0], ...viewer.scan.shape.slice(1)];
  const lung = [...viewer.marks.slice("lungs", slice).entries()].filter(([, mark]) => (mark & 127) === 1);
  const [offset] = lung[(lung.length >> 1) + 10];
  const [x, y] = pane.toScreen([slice, Math.floor(offset / columns), offset % columns]);
  const { left, top } = pane.element.getBoundingClientRect();
  return [left + x, top + y];
}
