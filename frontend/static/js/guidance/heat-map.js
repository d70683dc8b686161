/** The uncertainty of the active layer's model, drawn over the stored slices. */

import { el } from "../lib/dom.js";
import { coverSlice } from "../viewer/overlays.js";
import { activeAmong } from "./layers.js";

const KEPT_PICTURES = 24;
// The region queue opens a new page for each scan.
const REMEMBERED = "heat-map";

/** @param {import("../viewer/viewer.js").Viewer} viewer @param {string[]} layers Those that have one. @param {HTMLElement} container */
export function addHeatMap(viewer, layers, container) {
  const shown = el("input", { id: "heat-map", type: "checkbox", checked: sessionStorage.getItem(REMEMBERED) === "true", onchange: update });
  const legend = el("div", { className: "heat-legend muted", hidden: !shown.checked }, "sure", el("span"), "unsure");
  container.append(el("label", { className: "check" }, shown, el("span", {}, "Uncertainty heat map ", el("kbd", {}, "H"))), legend);
  viewer.addCommand({ id: "heat-map", label: "Uncertainty heat map", key: "h", group: "Regions", run: () => shown.click() });
  if (layers.length > 1) {
    const name = el("b", {}, activeAmong(viewer, layers));
    legend.prepend(name);
    viewer.on("pen", () => name.replaceChildren(activeAmong(viewer, layers)));
  }
  /** @type {Map<string, HTMLImageElement>} */
  const pictures = new Map();

  function update() {
    sessionStorage.setItem(REMEMBERED, String(shown.checked));
    legend.hidden = !shown.checked;
    viewer.redraw();
  }

  /** @param {number} slice */
  function pictureOf(slice) {
    const src = `/api/readings/${viewer.reading.id}/uncertainty/${slice}/?layer=${encodeURIComponent(activeAmong(viewer, layers))}`;
    const picture = pictures.get(src) ?? el("img", { src, onload: () => viewer.redraw() });
    pictures.set(src, picture);
    if (pictures.size > KEPT_PICTURES) pictures.delete([...pictures.keys()][0]);
    return picture;
  }

  viewer.addOverlay((context, pane) => {
    if (!shown.checked || pane.plane.axis !== 0) return;
    const picture = pictureOf(pane.index);
    if (picture.naturalWidth) coverSlice(context, pane, picture);
  });
}
