/** How the reader wants the scan shown and the tools to act. */

export const PRESETS = [
  { name: "Lung", width: 1500, level: -600 },
  { name: "Soft tissue", width: 400, level: 40 },
  { name: "Bone", width: 1800, level: 400 },
];

export const DEFAULTS = {
  width: PRESETS[1].width,
  level: PRESETS[1].level,
  slabMm: 0,
  masksShown: true,
  filled: true,
  opacity: 0.25,
  crosshairs: true,
  brushMm: 8,
  sphere: false,
  fingerDraws: false,
  huLimited: false,
  huMin: -750,
  huMax: 100,
  insideOnly: false,
  similar: true,
  tolerance: 150,
};

/** @typedef {typeof DEFAULTS} Settings */

/** A window over a slice's own range, for values that are not Hounsfield units. @param {Int16Array} values */
export function windowOver(values) {
  const sorted = values.toSorted();
  const [low, high] = [0.005, 0.995].map((share) => sorted[Math.floor(share * sorted.length)]);
  return { width: Math.max(high - low, 1), level: Math.round((low + high) / 2) };
}
