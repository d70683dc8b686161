/** The slice slider, and beside it a row for each slice: its confirmation, its main layers' area and the model's doubt. */

import { byId } from "../../lib/dom.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

const COLOURS = { confirmed: "#3cc79b", partly: "#2b7f68", seen: "#5d6a7b", asked: "#e6b450", unseen: "#232b35" };
/**
 * Where each kind of mark starts and how wide it can get, in CSS pixels.
 * @type {Record<string, [number, number, string]>}
 */
const COLUMNS = {
  areas: [12, 14, "#c98a1c"],
  doubtful: [28, 10, "#b9a8ff"],
  different: [28, 10, "#22d3ee"],
  pins: [34, 4, "#ffffff"],
};

/** @param {Viewer} viewer @param {string[]} layers @param {number} slice @param {Set<number> | null} sample */
function standing({ marks, seen, reading }, layers, slice, sample) {
  if (marks.isConfirmed(slice, layers)) return COLOURS.confirmed;
  if (sample?.has(slice)) return COLOURS.asked;
  if (marks.hasConfirmed(slice, layers)) return COLOURS.partly;
  return reading.mine && seen.has(slice, layers) ? COLOURS.seen : COLOURS.unseen;
}

/**
 * The square root of each slice's share of the largest area in the main layers, so that small findings show.
 * @param {Viewer} viewer
 */
function areaWeights({ marks, layers }) {
  const main = layers.filter((layer) => layer.main);
  const areas = Array.from({ length: marks.shape[0] }, (_, slice) =>
    main.flatMap(({ name }) => [...marks.counts(name, slice).values()]).reduce((sum, count) => sum + count, 0),
  );
  const largest = Math.max(...areas, 1);
  return new Map(areas.map((area, slice) => [slice, Math.sqrt(area / largest)]));
}

/** @param {Viewer} viewer @param {HTMLCanvasElement} canvas @param {Map<number, number>} areas */
function draw(viewer, canvas, areas) {
  const count = viewer.scan.shape[0];
  const ratio = devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.clearRect(0, 0, canvas.width, canvas.height);
  /** @param {number} slice @param {number} left @param {number} width @param {string} colour */
  const bar = (slice, left, width, colour) => {
    const [top, bottom] = [slice, slice + 1].map((edge) => Math.round((edge * canvas.height) / count));
    context.fillStyle = colour;
    context.fillRect(Math.round(left * ratio), top, Math.round(width * ratio), Math.max(bottom - top, 1));
  };
  const sample = viewer.scan.held_out ? new Set(viewer.scan.asked_slices) : null;
  const { watched } = viewer;
  const colours = Array.from({ length: count }, (_, slice) => standing(viewer, watched, slice, sample));
  colours.forEach((colour, slice) => bar(slice, 4, 6, colour));
  // In a long scan several slices share a pixel, and one that is asked for must not be drawn over.
  sample?.forEach((slice) => bar(slice, 2, 9, colours[slice]));
  for (const [kind, [left, width, colour]] of Object.entries(COLUMNS)) {
    for (const [slice, weight] of (kind === "areas" ? areas : viewer.stripMarks[kind]) ?? []) {
      if (weight > 0) bar(slice, left, Math.max(weight * width, 1), colour);
    }
  }
}

/** @param {Viewer} viewer */
export function showStrip(viewer) {
  const [strip, canvas, thumb] = [byId("strip"), byId("strip-marks", HTMLCanvasElement), byId("strip-thumb")];
  const count = viewer.scan.shape[0];
  let [height, timer, areas] = [0, 0, new Map()];
  const drawSoon = () => {
    timer ||= setTimeout(() => {
      timer = 0;
      draw(viewer, canvas, areas);
    }, 100);
  };
  const placeThumb = () => {
    thumb.style.transform = `translateY(${((viewer.cursor[0] + 0.5) / count) * height}px)`;
    strip.ariaValueNow = String(viewer.cursor[0] + 1);
  };
  /** @param {PointerEvent} event */
  const slide = ({ offsetY }) => viewer.goTo(Math.floor((offsetY / height) * count));
  new ResizeObserver(([{ contentRect }]) => {
    ({ height } = contentRect);
    Object.assign(canvas, { width: contentRect.width * devicePixelRatio, height: height * devicePixelRatio });
    placeThumb();
    drawSoon();
  }).observe(strip);
  viewer.on("moved", placeThumb);
  viewer.on("changed reading", () => (areas = areaWeights(viewer)));
  viewer.on("changed reading layers seen strip", drawSoon);
  strip.addEventListener("pointerdown", (event) => {
    strip.setPointerCapture(event.pointerId);
    slide(event);
  });
  strip.addEventListener("pointermove", (event) => strip.hasPointerCapture(event.pointerId) && slide(event));
  strip.addEventListener("focus", () => {
    [viewer.activePane] = viewer.panes;
    viewer.emit("pane");
  });
}
