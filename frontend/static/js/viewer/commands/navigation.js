/** Moving through the scan by keys. */

import { toolMayAct } from "../pointer.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

const CINE_MS = 80;
const PAGE = 10;
const NUDGE_PIXELS = 6;
const ZOOM_STEP = 1.25;

/** Returns a function that stops it, and says whether it was playing. @param {Viewer} viewer */
function addCine(viewer) {
  let timer = 0;
  const stop = () => {
    const playing = timer !== 0;
    clearInterval(timer);
    timer = 0;
    viewer.emit("cine", false);
    return playing;
  };
  const toggle = () => {
    if (stop()) return;
    const pane = viewer.activePane;
    timer = setInterval(() => viewer.goTo((pane.index + 1) % pane.plane.count, pane), CINE_MS);
    viewer.emit("cine", true);
  };
  viewer.on("changed offer", stop);
  viewer.addCommand({ id: "cine", label: "Cine", key: "y", group: "Moving", icon: "M7 4l13 8-13 8z", run: toggle });
  return stop;
}

/**
 * Move the crosshair within the active pane, by at least a voxel.
 * @param {Viewer} viewer @param {number[]} direction
 */
function nudge(viewer, direction) {
  const pane = viewer.activePane;
  const { uAxis, vAxis, uMm, vMm } = pane.plane;
  const [u, v] = pane.turn(direction);
  const point = viewer.geometry.voxelAt(viewer.cursor);
  point[uAxis] += u * Math.max(Math.round(NUDGE_PIXELS / pane.scale / uMm), 1);
  point[vAxis] += v * Math.max(Math.round(NUDGE_PIXELS / pane.scale / vMm), 1);
  viewer.moveTo(point);
  if (pane.zoom > 1) pane.centreOn(viewer.cursor);
  viewer.emit("pointer", { point: viewer.cursor, pane });
}

/** @param {Viewer} viewer */
function clickAtCrosshair(viewer) {
  const at = { point: viewer.cursor, pane: viewer.activePane, alt: false, shift: false };
  if (viewer.edit || !toolMayAct(viewer, at.pane)) return;
  viewer.tool?.down?.(at);
  viewer.tool?.up?.(at);
}

/** @param {Viewer} viewer */
export function addNavigation(viewer) {
  const stopCine = addCine(viewer);
  /** @param {number} cuts */
  const step = (cuts) => () => viewer.goTo(viewer.activePane.index + cuts, viewer.activePane);
  /** @param {number} factor */
  const zoom = (factor) => () => viewer.activePane.zoomBy(factor, viewer.activePane.toScreen(viewer.cursor));
  const maximise = () => viewer.maximise(viewer.arrangement === "single" ? null : viewer.activePane);
  const accept = () => (viewer.offered ? viewer.offered.answer(true) : viewer.tool?.finish?.());
  const reject = () => {
    if (viewer.offered) viewer.offered.answer(false);
    else if (!stopCine() && !viewer.tool?.cancel?.() && !viewer.cancelAwaited(false)) viewer.selectTool("window");
  };
  const moving = [
    { id: "previous", label: "Previous slice", key: "ArrowUp", otherKey: "ArrowLeft", run: step(-1) },
    { id: "next", label: "Next slice", key: "ArrowDown", otherKey: "ArrowRight", run: step(1) },
    { id: "page-back", label: `${PAGE} slices back`, key: "PageUp", run: step(-PAGE) },
    { id: "page-on", label: `${PAGE} slices on`, key: "PageDown", run: step(PAGE) },
    { id: "first", label: "First slice", key: "Home", run: step(-Infinity) },
    { id: "last", label: "Last slice", key: "End", run: step(Infinity) },
    { id: "zoom-in", label: "Zoom in", key: "z", run: zoom(ZOOM_STEP) },
    { id: "zoom-out", label: "Zoom out", key: "Shift+Z", run: zoom(1 / ZOOM_STEP) },
    { id: "fit", label: "Fit", key: "Space", run: () => viewer.panes.forEach((pane) => pane.fit()) },
    {
      id: "maximise",
      label: "Maximise the view, or restore it",
      key: "Shift+Space",
      icon: "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
      run: maximise,
    },
  ];
  for (const command of moving) viewer.addCommand({ ...command, group: "Moving", repeats: command.id !== "maximise" });
  for (const [name, direction] of Object.entries({ Left: [-1, 0], Right: [1, 0], Up: [0, -1], Down: [0, 1] })) {
    viewer.addCommand({
      id: `nudge-${name}`,
      label: "Move the crosshair",
      key: `Shift+Arrow${name}`,
      repeats: true,
      keepsGesture: true,
      run: () => nudge(viewer, direction),
    });
  }
  viewer.addCommand({
    id: "click",
    label: "Use the tool at the crosshair",
    key: "Shift+Enter",
    group: "Tools",
    keepsGesture: true,
    run: () => clickAtCrosshair(viewer),
  });
  viewer.addCommand({ id: "accept", label: "Accept a preview", key: "Enter", group: "Editing", keepsGesture: true, run: accept });
  viewer.addCommand({
    id: "reject",
    label: "Reject it, or put the tool down",
    key: "Escape",
    group: "Editing",
    keepsGesture: true,
    run: reject,
  });
}
