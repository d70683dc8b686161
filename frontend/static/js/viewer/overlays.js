/** What several extensions draw over the stored slices. */

/** @typedef {import("./pane.js").Pane} Pane */

/**
 * A dashed frame, which shows on dark lung and on the bright chest wall alike.
 * @param {CanvasRenderingContext2D} context @param {Pane} pane @param {import("./core/seen.js").Box} box
 */
export function frameBox(context, pane, { top, left, bottom, right }) {
  const corners = [[top, left], [top, right], [bottom, right], [bottom, left]];
  const frame = new Path2D(`M${corners.map(([row, column]) => pane.toScreen([pane.index, row - 0.5, column - 0.5])).join("L")}Z`);
  Object.assign(context, { lineWidth: 3, strokeStyle: "#000" }).stroke(frame);
  context.setLineDash([6, 4]);
  Object.assign(context, { lineWidth: 1.5, strokeStyle: "#fff" }).stroke(frame);
}

/**
 * Stretch a picture of any size over the whole slice.
 * @param {CanvasRenderingContext2D} context @param {Pane} pane @param {CanvasImageSource} picture
 */
export function coverSlice(context, pane, picture) {
  const { width, height } = pane.plane;
  // Three corners give the pane's zoom and turn.
  const [[x, y], across, down] = [[0, 0], [0, width], [height, 0]].map(([row, column]) => pane.toScreen([pane.index, row - 0.5, column - 0.5]));
  context.transform(across[0] - x, across[1] - y, down[0] - x, down[1] - y, x, y);
  context.drawImage(picture, 0, 0, 1, 1);
}
