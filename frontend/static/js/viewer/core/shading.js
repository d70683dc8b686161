/** From voxels and marks to pixels, packed as a canvas holds them: red in the lowest byte. */

import { clamp } from "./geometry.js";
import { LABEL } from "./marks.js";

const OPAQUE = 0xff << 24;

/** @param {string} colour As "#rrggbb". */
function pixelOf(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return OPAQUE | (blue << 16) | (green << 8) | red;
}

/** The pixel for every 16-bit value, indexed by its unsigned bits. @param {number} level @param {number} width */
export function greyTable(level, width) {
  const [black, white] = [level - width / 2, level + width / 2];
  const table = new Int32Array(65536).fill(OPAQUE);
  const firstWhite = clamp(Math.ceil(white), -32768, 32768);
  table.fill(-1, Math.max(firstWhite, 0), 32768);
  if (firstWhite < 0) table.fill(-1, firstWhite & 0xffff);
  for (let value = Math.max(Math.ceil(black), -32768); value < firstWhite; value++) {
    table[value & 0xffff] = OPAQUE | (Math.round(((value - black) / width) * 255) * 0x010101);
  }
  return table;
}

/** @param {Int32Array} pixels @param {Int16Array} values @param {Int32Array} greys */
export function shade(pixels, values, greys) {
  for (let at = 0; at < pixels.length; at++) pixels[at] = greys[values[at] & 0xffff];
}

/** @param {number} under @param {number} over @param {number} weight Out of 256. */
function mix(under, over, weight) {
  const redBlue = (((under & 0xff00ff) * (256 - weight) + (over & 0xff00ff) * weight) >>> 8) & 0xff00ff;
  const green = (((under & 0xff00) * (256 - weight) + (over & 0xff00) * weight) >>> 8) & 0xff00;
  return OPAQUE | redBlue | green;
}

/**
 * @param {Int32Array} pixels @param {number} width @param {number[]} runs See `runsOf`.
 * @param {string} colour @param {number} opacity
 */
export function tint(pixels, width, runs, colour, opacity) {
  const [over, weight] = [pixelOf(colour), Math.round(opacity * 256)];
  for (let run = 0; run < runs.length; run += 3) {
    const end = runs[run] * width + runs[run + 2];
    for (let at = runs[run] * width + runs[run + 1]; at < end; at++) pixels[at] = mix(pixels[at], over, weight);
  }
}

const [GAINED, LOST] = [1, 2];
export const DIFFERENCES = [
  { value: GAINED, color: "#22d3ee" },
  { value: LOST, color: "#ff4fa3" },
];

/**
 * Turn `other` into a picture of where it has another label than `marks`, and where it has none.
 * @param {Uint8Array} marks @param {Uint8Array} other
 */
export function keepDifference(marks, other) {
  for (let at = 0; at < marks.length; at++) other[at] = (marks[at] ^ other[at]) & LABEL ? (other[at] & LABEL ? GAINED : LOST) : 0;
}

/**
 * The brightest value through the cuts from `first` to `last`.
 * @param {import("./plane.js").Plane} plane @param {(slice: number) => Int16Array} volume @param {number[]} range
 */
export function maximumIntensity(plane, volume, [first, last]) {
  const spare = new Int16Array(plane.width * plane.height);
  const brightest = plane.cut(volume, first, spare).slice();
  for (let index = first + 1; index <= last; index++) {
    const values = plane.cut(volume, index, spare);
    for (let at = 0; at < values.length; at++) if (values[at] > brightest[at]) brightest[at] = values[at];
  }
  return brightest;
}
