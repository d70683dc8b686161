/** Mask slices as they travel: zlib streams in base64. */

import { api } from "../lib/api.js";

/** @typedef {import("./core/marks.js").MaskSlice} MaskSlice */
/** @typedef {{layer: string, index: number, marks: string, edited: boolean}} PackedSlice */

// Each stream waits for several turns of the event loop, which those begun together share.
const UNPACKED_TOGETHER = 16;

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
 * Every slice of every layer of a reading, one by one and the nearest to `near` first.
 * @param {number} readingId @param {{revision?: number, near?: number}} [options]
 * @returns {AsyncGenerator<MaskSlice>}
 */
export async function* streamMarks(readingId, { revision, near = 0 } = {}) {
  const query = revision === undefined ? "" : `?revision=${revision}`;
  const { shape, layers, slices } = await api("GET", `/api/readings/${readingId}/marks/${query}`);
  /** @type {Map<string, PackedSlice>} */
  const sent = new Map(slices.map((/** @type {PackedSlice} */ slice) => [`${slice.layer}:${slice.index}`, slice]));
  const blank = new Uint8Array(shape[1] * shape[2]);
  const indices = [...Array(shape[0]).keys()].sort((a, b) => Math.abs(a - near) - Math.abs(b - near));
  /** @param {string} layer @param {number} index */
  const unpacked = async (layer, index) => {
    const slice = sent.get(`${layer}:${index}`);
    return { layer, index, labels: slice ? await unpackSlice(slice.marks) : blank, edited: slice?.edited ?? false };
  };
  while (indices.length > 0) {
    const batch = indices.splice(0, UNPACKED_TOGETHER);
    yield* await Promise.all(batch.flatMap((index) => layers.map((/** @type {string} */ layer) => unpacked(layer, index))));
  }
}

/**
 * The slices of a reading, or those of them that are `wanted`.
 * @param {number} readingId @param {{revision?: number, wanted?: (slice: MaskSlice) => boolean}} [options]
 */
export async function fetchMarks(readingId, { revision, wanted = () => true } = {}) {
  const slices = [];
  for await (const slice of streamMarks(readingId, { revision })) if (wanted(slice)) slices.push(slice);
  return slices;
}
