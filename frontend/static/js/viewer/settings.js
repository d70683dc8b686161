/** How the reader wants the scan shown and the tools to act. What has a unit belongs to a sequence. */

export const DEFAULTS = {
  slabMm: 0,
  masksShown: true,
  filled: true,
  opacity: 0.25,
  crosshairs: true,
  brushMm: 8,
  sphere: false,
  fingerDraws: false,
  insideOnly: false,
  similar: true,
  marginMm: 2,
  smoothMm: 2,
  largestKept: 1,
  smallestKept: 0.1,
  gapMm: 50,
  takesOver: false,
};

/** @typedef {typeof DEFAULTS & import("./sequence.js").SequenceSettings} Settings With the open sequence's. */
