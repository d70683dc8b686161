/** The tools that change nothing. */

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {import("../types.js").Point} Point */

const DRAG_FROM_PIXELS = 4;
// Dragging this far changes the window by its own width, so that a narrow window is set as finely as a wide one.
const PIXELS_PER_WINDOW = 400;

/** @param {Viewer} viewer */
export function addWindowTool(viewer) {
  /** @type {{position: number[], width: number, level: number, dragged: boolean} | null} */
  let start = null;
  viewer.addTool({
    id: "window",
    label: "Window and crosshair",
    key: "w",
    icon: "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18v18M12 7h4.5M12 10.3h7M12 13.7h7M12 17h4.5",
    hint: "Drag to window, click to move the crosshair. Ctrl+drag or middle drag pans, pinch or right drag zooms, double click maximises.",
    down: ({ point, pane }) => {
      start = {
        position: pane.toScreen(point),
        width: viewer.settings.width,
        level: viewer.settings.level,
        dragged: false,
      };
    },
    move: ({ point, pane }) => {
      if (!start) return;
      const { position } = start;
      const [right, down] = pane.toScreen(point).map((pixels, along) => pixels - position[along]);
      start.dragged ||= Math.hypot(right, down) >= DRAG_FROM_PIXELS;
      if (!start.dragged) return;
      const { sequence } = viewer;
      const rate = Math.max(start.width, 50 * sequence.step) / PIXELS_PER_WINDOW;
      viewer.set({
        width: sequence.round(Math.max(start.width + right * rate, sequence.step)),
        level: sequence.round(start.level + down * rate),
      });
    },
    up: ({ point }) => {
      if (start && !start.dragged) viewer.moveTo(point);
      start = null;
    },
    cancel: () => {
      if (!start) return false;
      viewer.set({ width: start.width, level: start.level });
      start = null;
      return true;
    },
  });
}

/** @param {Viewer} viewer */
export function addRuler(viewer) {
  /** @type {{axis: number, from: Point, to: Point}[]} */
  let rulers = [];
  /** @param {import("../types.js").At} at */
  const stretch = ({ point, pane }) => {
    const ruler = rulers.at(-1);
    if (ruler && pane.shows(ruler.from)) ruler.to = point;
    viewer.redraw([pane]);
  };
  viewer.addTool({
    id: "ruler",
    label: "Ruler",
    key: "r",
    icon: "M3 16L16 3l5 5L8 21zM7 12l2.5 2.5M10 9l1.5 1.5M13 6l2.5 2.5",
    hint: "Drag to measure. Delete removes the measurements.",
    down: ({ point, pane }) => rulers.push({ axis: pane.plane.axis, from: point, to: point }),
    move: stretch,
  });
  const clear = () => {
    rulers = [];
    viewer.redraw();
  };
  viewer.addCommand({
    id: "clear-rulers",
    label: "Remove the measurements",
    key: "Delete",
    group: "Display",
    run: clear,
  });
  viewer.addOverlay((context, pane) => {
    for (const { axis, from, to } of rulers) {
      if (axis !== pane.plane.axis || !pane.shows(from) || from === to) continue;
      drawRuler(context, pane.toScreen(from), pane.toScreen(to), lengthOf(viewer, from, to));
    }
  });
}

/** @param {Viewer} viewer @param {Point} from @param {Point} to */
function lengthOf({ scan, geometry }, from, to) {
  if (scan.measured) return `${geometry.distanceMm(from, to).toFixed(1)} mm`;
  return `${Math.round(Math.hypot(...from.map((part, axis) => to[axis] - part)))} px`;
}

/** @param {CanvasRenderingContext2D} context @param {number[]} from @param {number[]} to @param {string} text */
function drawRuler(context, [x0, y0], [x1, y1], text) {
  const path = new Path2D(`M${x0} ${y0}L${x1} ${y1}`);
  for (const [x, y] of [
    [x0, y0],
    [x1, y1],
  ])
    path.rect(x - 1.5, y - 1.5, 3, 3);
  Object.assign(context, { font: "600 13px Inter, system-ui, sans-serif", lineJoin: "round", fillStyle: "#fff" });
  Object.assign(context, { strokeStyle: "#000", lineWidth: 3.5 }).stroke(path);
  context.strokeText(text, x1 + 9, y1 - 6);
  Object.assign(context, { strokeStyle: "#fff", lineWidth: 1.5 }).stroke(path);
  context.fillText(text, x1 + 9, y1 - 6);
}
