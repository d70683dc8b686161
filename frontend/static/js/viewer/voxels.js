/** The voxels of one sequence, as 16-bit integers. */

import { toast } from "../lib/actions.js";
import { ApiError, request } from "../lib/api.js";
import { pause } from "../lib/pause.js";
import { CHUNK } from "./core/chunks.js";

const RETRY_MS = 2000;
const REPEAT_REFUSAL_MS = 8000;

let refusedAt = -Infinity;

/** Keeps a refusal, as of a damaged scan, on screen for as long as it lasts. @param {Error} error */
function explain(error) {
  if (!(error instanceof ApiError && error.status === 400) || performance.now() < refusedAt + REPEAT_REFUSAL_MS) return;
  refusedAt = performance.now();
  toast(error.message, "error");
}

/**
 * @param {number} scanId @param {number} sequence @param {number} start @param {number} count
 * @param {boolean} cached Only a scan's first slices are, so that no whole scan is left on the reader's disk.
 */
async function fetchVoxels(scanId, sequence, start, count, cached) {
  const url = `/api/scans/${scanId}/voxels/?sequence=${sequence}&start=${start}&count=${count}`;
  const response = await request(url, { cache: cached ? "default" : "no-store" });
  return new Int16Array(await response.arrayBuffer());
}

/** Have the browser hold what a scan opens on. @param {import("./types.js").Scan} scan */
export async function fetchAhead({ id, opening_slice: slice }) {
  await fetchVoxels(id, 0, slice, 1, true);
  await fetchVoxels(id, 0, slice - (slice % CHUNK), CHUNK, true);
}

export class Voxels {
  /** Rises whenever slices come or go. */
  version = 0;
  /** The first slices of the chunks that are held. @type {Set<number>} */
  #chunks = new Set();

  /**
   * @param {import("./types.js").Scan} scan @param {number} sequence
   * @param {(first: number, last: number) => void} arrived
   */
  constructor(scan, sequence, arrived) {
    this.scan = scan;
    this.sequence = sequence;
    this.arrived = arrived;
    this.missing = new Int16Array(scan.shape[1] * scan.shape[2]).fill(-32768);
    /** @type {Int16Array[]} */
    this.slices = Array(scan.shape[0]).fill(this.missing);
  }

  /** Black until it has arrived. @param {number} index */
  slice = (index) => this.slices[index];

  /** @param {number} index */
  has(index) {
    return this.slices[index] !== this.missing;
  }

  /** @param {number} start */
  hasChunk(start) {
    return this.#chunks.has(start);
  }

  /** Keeps trying until the slices are there. @param {number} start @param {number} count @param {boolean} cached */
  async load(start, count, cached) {
    const attempt = () => fetchVoxels(this.scan.id, this.sequence, start, count, cached).catch(explain);
    let values;
    while (!(values = await attempt())) await pause(RETRY_MS);
    const size = this.missing.length;
    for (let at = 0; at * size < values.length; at++) this.slices[start + at] = values.subarray(at * size, (at + 1) * size);
    if (count === CHUNK) this.#chunks.add(start);
    this.version++;
    this.arrived(start, start + values.length / size - 1);
  }

  /** Drop all chunks but these. @param {number[]} starts */
  keepOnly(starts) {
    for (const start of this.#chunks) {
      if (starts.includes(start)) continue;
      this.#chunks.delete(start);
      this.slices.fill(this.missing, start, start + CHUNK);
      this.version++;
    }
  }
}
