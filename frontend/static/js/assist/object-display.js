/** Showing which object gestures refine, and how far the one that is arriving has come. */

import { byId, el } from "../lib/dom.js";
import { counted } from "../lib/wording.js";
import { commandButton } from "../viewer/ui/buttons.js";
import { TOOLS } from "./gestures.js";

/** @typedef {import("./objects.js").Objects} Objects */
/** @typedef {import("../viewer/core/geometry.js").Point} Point */

const FRAME_COLOUR = "#3cc79b";
const CAPTION = "Clicks here refine it · Enter for another";

/** @param {import("../viewer/viewer.js").Viewer} viewer */
const usesAi = ({ tool }) => TOOLS.some(({ id }) => id === tool?.id);

/** @param {CanvasRenderingContext2D} context @param {import("../viewer/pane.js").Pane} pane @param {Objects} objects */
function drawFrame(context, pane, { viewer, frame }) {
  const { axis, uAxis, vAxis } = pane.plane;
  if (!frame || !usesAi(viewer) || pane.index < frame[axis][0] || pane.index >= frame[axis][1]) return;
  const edge = (/** @type {number} */ along, /** @type {number} */ side) => Math.min(Math.max(frame[along][side], 0), viewer.scan.shape[along]) - 0.5;
  const corners = [[0, 0], [0, 1], [1, 1], [1, 0]].map(([u, v]) =>
    pane.toScreen(/** @type {Point} */ (viewer.cursor.with(uAxis, edge(uAxis, u)).with(vAxis, edge(vAxis, v)))),
  );
  const path = new Path2D(`M${corners.join("L")}Z`);
  Object.assign(context, { lineWidth: 3, strokeStyle: "#000", lineJoin: "round", font: "12px system-ui, sans-serif" }).stroke(path);
  Object.assign(context, { lineWidth: 1, strokeStyle: FRAME_COLOUR, fillStyle: FRAME_COLOUR }).stroke(path);
  if (axis !== 0) return;
  const [x, y] = [0, 1].map((along) => Math.min(...corners.map((corner) => corner[along])));
  Object.assign(context, { lineWidth: 3, strokeStyle: "#000" }).strokeText(CAPTION, x, y - 6);
  context.fillText(CAPTION, x, y - 6);
}

/** @param {Objects} objects */
export function showObjects(objects) {
  const { viewer } = objects;
  const text = el("span");
  const cancel = commandButton("reject", { className: "small" }, "Cancel ", el("kbd", {}, "Esc"));
  const banner = el("div", { id: "assist-arriving", className: "banner", hidden: true }, text, cancel);
  byId("stage").append(banner);
  viewer.addOverlay((context, pane) => drawFrame(context, pane, objects));
  viewer.on("tool", () => usesAi(viewer) && objects.proposal());
  const render = () => {
    const [first] = objects.arriving;
    banner.hidden = !first || Boolean(viewer.offered);
    const doing = first?.workerIsAway ? "Waiting for the worker to go on" : "Following it in 3D";
    text.textContent = first ? `${doing}: ${counted(first.sliceCount, "slice")} so far. You can work on.` : "";
  };
  objects.addEventListener("change", render);
  viewer.on("offer", render);
}
