/** Fetching the voxels that the reader is nearest to, and dropping those that no longer fit. */

import { CHUNK, wantedChunks } from "./core/chunks.js";

const AT_ONCE = 2;

/**
 * Goes on for as long as the page is open, and resolves when first nothing is left to fetch.
 * @param {import("./scene.js").Scene} scene
 * @param {Promise<unknown>} urgent Until this settles, only the chunk on screen is fetched.
 */
export function keepVoxelsLoaded(scene, urgent) {
  const { scan, sequences, panes } = scene;
  /** @type {Set<string>} */
  const fetching = new Set();
  let [yielding, first] = [true, true];
  return new Promise((resolve) => {
    const update = () => {
      const shown = panes.filter(({ visible }) => visible).map(({ sequence }) => sequence.number);
      const view = { slice: scene.cursor[0], whole: panes[1].sequence.number, shown };
      const wanted = wantedChunks({ shape: scan.shape, sequences: sequences.length }, view);
      for (const { number, voxels } of sequences) {
        voxels.keepOnly(wanted.filter(({ sequence }) => sequence === number).map(({ start }) => start));
      }
      const missing = wanted.filter(({ sequence, start }) => !sequences[sequence].voxels.hasChunk(start));
      if (missing.length === 0) return resolve(undefined);
      for (const { sequence, start, away } of missing) {
        const name = `${sequence} ${start}`;
        if (fetching.size === AT_ONCE || (yielding && away > CHUNK / 2)) break;
        if (fetching.has(name)) continue;
        fetching.add(name);
        sequences[sequence].voxels.load(start, CHUNK, first).then(() => {
          fetching.delete(name);
          update();
        });
        first = false;
      }
    };
    const resume = () => {
      yielding = false;
      update();
    };
    scene.on("moved arranged", update);
    urgent.then(resume, resume);
    update();
  });
}
