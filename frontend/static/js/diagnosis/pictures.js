/** The burden panel's histogram, and its picture of the lungs that can be turned. Both are plain canvases. */

import { el } from "../lib/dom.js";

const WIDTH = 440;
const HUES = { lungs: 202, lesions: 30 };
const PARTS = /** @type {const} */ (["lungs", "lesions"]);
const POINT_MM = 5;
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };

/** @param {number} height @param {Partial<HTMLCanvasElement>} properties */
function sheet(height, properties) {
  const canvas = el("canvas", { width: WIDTH, height, role: "img", ...properties });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  Object.assign(context, { font: "20px system-ui", textAlign: "center" });
  return { canvas, context };
}

/** @param {{edges_hu: number[], lungs: number[], lesions: number[]}} counts */
export function histogram(counts) {
  const { canvas, context } = sheet(190, { ariaLabel: "Histogram of the lungs' and the lesions' Hounsfield units" });
  const [step, most] = [WIDTH / counts.lungs.length, Math.max(...counts.lungs)];
  for (const [line, part] of PARTS.entries()) {
    context.fillStyle = `hsl(${HUES[part]} 75% 58%)`;
    counts[part].forEach((count, bin) => context.fillRect(bin * step, 160, step - 1, (-150 * count) / most));
    context.fillText(part, WIDTH - 50, 28 + 24 * line);
  }
  context.fillStyle = "#95a1b0";
  for (const hu of [-800, -400, 0]) context.fillText(`${hu} HU`, counts.edges_hu.indexOf(hu) * step, 183);
  return canvas;
}

/** @param {Record<"lungs" | "lesions", number[][]>} surfaces Rows of a (down, back, left) position and a normal. */
export function solid(surfaces) {
  const label = "The lungs and lesions in 3D. Drag or use the arrow keys to turn them.";
  const { canvas, context } = sheet(WIDTH, { className: "solid", tabIndex: 0, ariaLabel: label, title: label });
  const points = PARTS.flatMap((part) => surfaces[part].map((point) => ({ part, point })));
  const middle = [0, 1, 2].map((axis) => points.reduce((sum, { point }) => sum + point[axis], 0) / points.length);
  const radius = points.reduce((most, { point }) => Math.max(most, Math.hypot(...middle.map((at, axis) => point[axis] - at))), 1);
  const scale = (0.47 * WIDTH) / radius;
  let [yaw, pitch, pending] = [0, 0, false];

  function draw() {
    pending = false;
    const [cosYaw, sinYaw, cosPitch, sinPitch] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
    /** To the screen's x and y, and the distance behind it. @param {number} down @param {number} back @param {number} left */
    const turned = (down, back, left) => {
      const away = back * cosYaw + left * sinYaw;
      return [left * cosYaw - back * sinYaw, down * cosPitch - away * sinPitch, away * cosPitch + down * sinPitch];
    };
    const placed = points.map(({ part, point }) => ({
      part,
      at: turned(point[0] - middle[0], point[1] - middle[1], point[2] - middle[2]),
      facing: Math.abs(turned(point[3], point[4], point[5])[2]) / 100,
    }));
    context.clearRect(0, 0, WIDTH, WIDTH);
    const side = POINT_MM * scale;
    for (const { part, at, facing } of placed.sort((a, b) => b.at[2] - a.at[2])) {
      context.fillStyle = `hsl(${HUES[part]} 80% ${Math.round(25 + 35 * facing)}% / ${part === "lungs" ? 0.1 : 1})`;
      context.fillRect((WIDTH - side) / 2 + at[0] * scale, (WIDTH - side) / 2 + at[1] * scale, side, side);
    }
    context.fillStyle = "#dde3ea";
    for (const [letter, [x, y]] of Object.entries({ R: turned(0, 0, -1), L: turned(0, 0, 1), S: turned(-1, 0, 0) })) {
      context.fillText(letter, WIDTH * (0.5 + 0.46 * x), WIDTH * (0.515 + 0.46 * y));
    }
  }

  /** @param {number[]} pixels */
  function turn([x, y]) {
    [yaw, pitch] = [yaw + x / 80, pitch + y / 80];
    if (!pending) requestAnimationFrame(draw);
    pending = true;
  }

  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => event.buttons && turn([event.movementX, event.movementY]);
  canvas.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    event.stopPropagation();
    turn(ARROWS[event.key]);
  };
  draw();
  return canvas;
}
