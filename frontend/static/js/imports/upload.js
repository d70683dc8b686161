/** Sending files as one stream in parts, carrying on from wherever the server has got to. */

import { api, ApiError, request } from "../lib/api.js";

const RETRY_MS = 2000;

/** @param {number} bytes */
export function size(bytes) {
  return bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.ceil(bytes / 1e6)} MB`;
}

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
      if (!(error instanceof ApiError && (error.status === 0 || error.status >= 500))) throw error;
      // A file that has gone fails just as a server that has; reading it tells them apart, by throwing.
      await body.arrayBuffer();
      onProgress(offset, state.size_bytes, true);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}
