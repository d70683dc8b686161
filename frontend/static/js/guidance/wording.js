/** Why a region was chosen, in a reader's words. */

/**
 * @typedef {object} Region
 * @property {number} id
 * @property {number} scan
 * @property {string} scan_name
 * @property {string} layer
 * @property {boolean} in_lungs
 * @property {number} slice
 * @property {[number, number, number, number]} box Top, left, bottom and right; the last two lie just outside.
 * @property {"lesion" | "border" | "suspect" | "lung" | "tissue"} kind
 * @property {number} wrong
 * @property {boolean} calibrated
 * @property {number} certainty
 * @property {number | null} local_consistency
 * @property {number | null} missed
 * @property {number | null} overdrawn
 * @property {number | null} diseased
 * @property {number | null} position
 * @property {"open" | "confirmed" | "skipped" | "closed" | "taken"} outcome
 */

const KINDS = { lesion: "Proposed structure", border: "Doubtful border", suspect: "Suspect tissue", lung: "Lung", tissue: "Tissue" };
const KINDS_IN_LUNGS = { ...KINDS, lesion: "Proposed lesion", suspect: "Suspect lung" };

/** @param {Region} region */
export function kindOf({ kind, in_lungs: inLungs }) {
  return (inLungs ? KINDS_IN_LUNGS : KINDS)[kind];
}

/** A forecast is never shown as certain. @param {number} share */
export function percent(share) {
  return `${Math.min(99, Math.max(1, Math.round(100 * share)))}%`;
}

/** @param {Region} region */
export function whyChosen({ kind, missed, overdrawn, diseased, layer, in_lungs: inLungs }) {
  if (kind === "lung" || kind === "tissue") return "The model sees nothing here; it was picked as a sample.";
  if (missed === null || overdrawn === null) return kind === "suspect" ? "The model calls it clear, but is unsure." : "The model is unsure of the outline.";
  const [looks, what] = inLungs ? ["diseased", "a lesion"] : [`like ${layer}`, "something"];
  if (kind === "suspect") return `The model calls it clear, but ${(diseased ?? 0) > 0.5 ? `its texture looks ${looks}` : `may have missed ${what}`}.`;
  if (missed > 1.5 * overdrawn) return "The model has probably drawn too little.";
  return overdrawn > 1.5 * missed ? "The model has probably drawn too much." : "The outline may be off either way.";
}

/** @param {Region} region */
export function regionAddress({ scan, slice, id }) {
  return `/scans/${scan}/?slice=${slice}&region=${id}`;
}
