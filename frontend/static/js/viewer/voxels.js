/** A scan's voxels, fetched nearest to the reader's slice first. */

import { toast } from "../lib/actions.js";
import { pause } from "../lib/pause.js";

const CHUNK = 8;
const AT_ONCE = 2;
const RETRY_MS = 2000;
const YIELD_MS = 50;
const REPEAT_REFUSAL_MS = 8000;

let refusedAt = -Infinity;

/** The server has no sound voxels to give, as when the stored scan is damaged. */
class Refusal extends Error {}

/** Keeps the cause on screen for as long as it lasts. @param {Error} error */
function explain(error) {
  if (!(error instanceof Refusal) || performance.now() < refusedAt + REPEAT_REFUSAL_MS) return;
  refusedAt = performance.now();
  toast(error.message, "error");
}

/**
 * @param {number} scanId @param {number} start @param {number} count
 * @param {boolean} cached Only a scan's first slices are, so that no whole scan is left on the reader's disk.
 */
async function fetchVoxels(scanId, start, count, cached) {
  const url = `/api/scans/${scanId}/voxels/?start=${start}&count=${count}`;
  const response = await fetch(url, { cache: cached ? "default" : "no-store" });
  if (response.status === 400) throw new Refusal((await response.json()).detail);
  if (!response.ok) throw new Error(`The server answered with status ${response.status}.`);
  return new Int16Array(await response.arrayBuffer());
}

/** Have the browser hold what a scan opens on. @param {import("./types.js").Scan} scan */
export async function fetchAhead({ id, opening_slice: slice }) {
  await fetchVoxels(id, slice, 1, true);
  await fetchVoxels(id, slice - (slice % CHUNK), CHUNK, true);
}

export class Voxels {
  loaded = 0;

  /** @param {import("./types.js").Scan} scan @param {(first: number, last: number) => void} arrived */
  constructor(scan, arrived) {
    this.scan = scan;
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

  /** Keeps trying until the slices are there. @param {number} start @param {number} count @param {boolean} cached */
  async load(start, count, cached) {
    let values;
    while (!(values = await fetchVoxels(this.scan.id, start, count, cached).catch(explain))) await pause(RETRY_MS);
    const size = this.missing.length;
    for (let at = 0; at * size < values.length; at++) {
      if (!this.has(start + at)) this.loaded++;
      this.slices[start + at] = values.subarray(at * size, (at + 1) * size);
    }
    this.arrived(start, start + values.length / size - 1);
  }

  /**
   * @param {() => number} near The slice that the reader is at now.
   * @param {Promise<unknown>} urgent Until this settles, only the slices around that one are fetched.
   */
  async loadAll(near, urgent) {
    let yielding = true;
    urgent.catch(() => {}).then(() => (yielding = false));
    const chunks = Math.ceil(this.slices.length / CHUNK);
    const waiting = Array.from({ length: chunks }, (_, chunk) => chunk * CHUNK);
    /** @param {number} start */
    const away = (start) => Math.abs(start + (CHUNK - 1) / 2 - near());
    const work = async () => {
      while (waiting.length > 0) {
        const [start] = waiting.sort((a, b) => away(a) - away(b));
        if (yielding && away(start) > CHUNK) await pause(YIELD_MS);
        else await this.load(waiting.splice(0, 1)[0], CHUNK, waiting.length === chunks - 1);
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }
}
