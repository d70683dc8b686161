/** Masks as they travel: a whole reading as runs, and single slices as zlib streams in base64. */

import { request } from "../lib/api.js";
import { Runs } from "./core/runs.js";

/** @typedef {import("./core/marks.js").SliceName} SliceName */
/** @typedef {import("./core/marks.js").MaskSlice} MaskSlice */
/** @typedef {import("./core/marks.js").RunSlice} RunSlice */
/** @typedef {{layer: string, index: number, marks: string, edited: boolean}} PackedSlice */

/** @param {Uint8Array} bytes @param {CompressionStream | DecompressionStream} codec */
async function through(bytes, codec) {
  const writer = codec.writable.getWriter();
  // The copy is taken at once, so the caller may go on changing its bytes.
  const written = writer.write(bytes.slice()).then(() => writer.close());
  const [buffer] = await Promise.all([new Response(codec.readable).arrayBuffer(), written]);
  return new Uint8Array(buffer);
}

/** @param {Uint8Array} marks */
export async function packSlice(marks) {
  const packed = await through(marks, new CompressionStream("deflate"));
  return btoa(Array.from(packed, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} text */
export function unpackSlice(text) {
  const characters = atob(text);
  const packed = new Uint8Array(characters.length).map((_, at) => characters.charCodeAt(at));
  return through(packed, new DecompressionStream("deflate"));
}

/**
 * Every slice of every layer of a reading. See `ReadingRuns` on the server for the format.
 * @param {number} readingId @param {number} [revision] @returns {Promise<RunSlice[]>}
 */
export async function fetchRuns(readingId, revision) {
  const query = revision === undefined ? "" : `?revision=${revision}`;
  const body = await (await request(`/api/readings/${readingId}/runs/${query}`)).arrayBuffer();
  const headerLength = new DataView(body).getUint32(0, true);
  /** @type {{shape: number[], layers: string[], slices: (SliceName & {edited: boolean, runs: number})[]}} */
  const { shape, layers, slices } = JSON.parse(new TextDecoder().decode(new Uint8Array(body, 4, headerLength)));
  const total = slices.reduce((sum, { runs }) => sum + runs, 0);
  const ends = new Uint32Array(body, 4 + headerLength, total);
  const marks = new Uint8Array(body, ends.byteOffset + ends.byteLength, total);
  const blank = Runs.blank(shape[1] * shape[2]);
  const all = layers.flatMap((layer) => Array.from({ length: shape[0] }, (_, index) => ({ layer, index, edited: false, runs: blank })));
  let at = 0;
  for (const { layer, index, edited, runs: count } of slices) {
    const runs = new Runs(ends.subarray(at, at + count), marks.subarray(at, at + count));
    all[layers.indexOf(layer) * shape[0] + index] = { layer, index, edited, runs };
    at += count;
  }
  return all;
}

/**
 * The slices of a reading, or those of them that are `wanted`.
 * @param {number} readingId @param {{revision?: number, wanted?: (slice: MaskSlice) => boolean}} [options]
 */
export async function fetchMarks(readingId, { revision, wanted = () => true } = {}) {
  /** @type {Map<Runs, Uint8Array>} Blank slices share their runs, and so their voxels. */
  const kept = new Map();
  return (await fetchRuns(readingId, revision)).flatMap(({ runs, ...named }) => {
    const slice = { ...named, labels: kept.get(runs) ?? runs.toVoxels() };
    if (!wanted(slice)) return [];
    kept.set(runs, slice.labels);
    return [slice];
  });
}
