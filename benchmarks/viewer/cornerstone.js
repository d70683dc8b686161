/** The same slices and masks in a Cornerstone3D stack viewport, all in its cache before any step is timed. */

import * as core from "@cornerstonejs/core";
import * as tools from "@cornerstonejs/tools";
import { fetchMarks } from "/static/js/viewer/transfer.js";
import { presented, timeSteps } from "./timing.js";

async function cacheImage(scan, index) {
  const imageId = `local:${index}`;
  const response = await fetch(`/api/scans/${scan.id}/voxels/?start=${index}`);
  const spacing = [scan.grid.column_step, scan.grid.row_step].map((step) => Math.hypot(...step));
  const scalarData = new Int16Array(await response.arrayBuffer());
  const place = { origin: scan.grid.origins[index], direction: [1, 0, 0, 0, 1, 0], frameOfReferenceUID: "scan" };
  core.imageLoader.createAndCacheLocalImage(imageId, {
    scalarData,
    spacing,
    dimensions: [scan.shape[2], scan.shape[1]],
    ...place,
  });
  core.utilities.genericMetadataProvider.add(imageId, { type: "generalSeriesModule", metadata: { modality: "CT" } });
  return imageId;
}

/** Both layers go into one labelmap, which is less for it to draw than two. */
async function addOverlay(readingId, imageIds, indices) {
  const labelmaps = core.imageLoader.createAndCacheDerivedLabelmapImages(imageIds);
  for (const { layer, index, labels } of await fetchMarks(readingId, {
    wanted: ({ index }) => indices.includes(index),
  })) {
    const voxels = labelmaps[indices.indexOf(index)].voxelManager.getScalarData();
    labels.forEach((mark, offset) => mark & 127 && (voxels[offset] = (mark & 127) + (layer === "lungs" ? 0 : 2)));
  }
  const representation = {
    type: tools.Enums.SegmentationRepresentations.Labelmap,
    data: { imageIds: labelmaps.map(({ imageId }) => imageId) },
  };
  tools.segmentation.addSegmentations([{ segmentationId: "masks", representation }]);
  await tools.segmentation.addLabelmapRepresentationToViewport("view", [{ segmentationId: "masks" }]);
}

export async function steps({ scanId, readingId, indices, size, rendering }) {
  core.init({ rendering });
  tools.init();
  const scan = await (await fetch(`/api/scans/${scanId}/`)).json();
  const shown = [indices[0] - 1, ...indices];
  const imageIds = await Promise.all(shown.map((index) => cacheImage(scan, index)));
  const element = document.body.appendChild(document.createElement("div"));
  Object.assign(element.style, { width: `${size.width}px`, height: `${size.height}px` });
  const engine = new core.RenderingEngine("engine");
  engine.enableElement({ viewportId: "view", element, type: core.Enums.ViewportType.STACK });
  const viewport = engine.getViewport("view");
  await viewport.setStack(imageIds, 0);
  viewport.setProperties({ voiRange: { lower: -1350, upper: 150 } });
  await addOverlay(readingId, imageIds, shown);
  viewport.render();
  await new Promise((resolve) => setTimeout(resolve, 2000));
  // The first frame that it renders for a step counts, even if its overlay were to follow in a later one.
  const step = (index) =>
    new Promise((resolve) => {
      element.addEventListener(core.Enums.Events.IMAGE_RENDERED, () => resolve(presented()), { once: true });
      viewport.setImageIdIndex(shown.indexOf(index));
    });
  return timeSteps(step, indices);
}
