/** Sending files as one stream in parts, carrying on from wherever the server has got to. */

import { api, isOutage, request } from "../lib/api.js";
import { pause } from "../lib/pause.js";

const RETRY_MS = 2000;

/**
 * @param {string} importUrl
 * @param {import("./picking.js").Picked[]} picked
 * @param {(sentBytes: number, totalBytes: number, waiting: boolean) => void} onProgress
 * @param {AbortSignal} signal
 */
export async function upload(importUrl, picked, onProgress, signal) {
  // In a fixed order, so that the same files are recognised when they are dropped again.
  const sorted = [...picked].sort((a, b) => (a.path < b.path ? -1 : 1));
  const files = sorted.map(({ path, file }) => ({ path, size: file.size, modified: file.lastModified }));
  const stream = new Blob(sorted.map(({ file }) => file));
  let state = await api("POST", `${importUrl}uploads/`, { files }, { signal });
  while (state.received_bytes < state.size_bytes) {
    const offset = state.received_bytes;
    onProgress(offset, state.size_bytes, false);
    const body = stream.slice(offset, offset + state.part_bytes);
    const options = { method: "PUT", headers: { "Content-Type": "application/octet-stream" }, body, signal };
    try {
      state = await (await request(`${importUrl}uploads/${state.id}/parts/${offset}/`, options)).json();
    } catch (error) {
      if (!isOutage(error)) throw error;
      // A file that has gone fails just as a server that has; reading it tells them apart, by throwing.
      await body.arrayBuffer();
      onProgress(offset, state.size_bytes, true);
      await pause(RETRY_MS);
    }
  }
}
