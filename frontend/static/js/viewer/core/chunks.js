/** Which voxels the browser holds: one sequence whole, and of the others as much around the reader's slice as fits. */

/** Slices are fetched and dropped in chunks of this many. */
export const CHUNK = 8;
/** All the other sequences together. Each keeps its two nearest chunks even so. */
export const OTHERS_BYTES = 256e6;

/**
 * The chunks to hold, the most urgent first. `away` is a chunk's distance from the reader's slice.
 * @param {{shape: number[], sequences: number}} scan
 * @param {{slice: number, whole: number, shown: number[]}} view The sequence of the reformats, and those on screen.
 */
export function wantedChunks({ shape, sequences }, { slice, whole, shown }) {
  const chunkBytes = CHUNK * shape[1] * shape[2] * 2;
  const share = Math.max(Math.floor(OTHERS_BYTES / (sequences - 1) / chunkBytes), 2);
  const nearest = Array.from({ length: Math.ceil(shape[0] / CHUNK) }, (_, chunk) => chunk * CHUNK)
    .map((start) => ({ start, away: Math.abs(start + (CHUNK - 1) / 2 - slice) }))
    .sort((a, b) => a.away - b.away);
  const chunks = [...Array(sequences).keys()].flatMap((sequence) =>
    (sequence === whole ? nearest : nearest.slice(0, share)).map((chunk) => ({ ...chunk, sequence })),
  );
  /** @param {{sequence: number, away: number}} chunk */
  const delay = ({ sequence, away }) => (shown.includes(sequence) ? away : 2 * (away + CHUNK));
  return chunks.sort((a, b) => delay(a) - delay(b));
}
