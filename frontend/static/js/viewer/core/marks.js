/** A reading's masks: one byte a voxel, holding its label and, in the top bit, whether it is confirmed. */

export const LABEL = 127;
export const UNSURE = 127;
export const CONFIRMED = 128;
export const LUNGS = "lungs";

/** @typedef {{layer: string, index: number}} SliceName */
/** @typedef {SliceName & {labels: Uint8Array, edited?: boolean}} MaskSlice */
/** @typedef {{voxels: Uint8Array, edited: boolean, confirmed: number, counts: Map<number, number>}} SliceState */

export class Marks {
  /** @param {number[]} shape @param {string[]} layers */
  constructor(shape, layers) {
    this.shape = shape;
    this.layers = layers;
    this.size = shape[1] * shape[2];
    // Most slices of a long scan hold no label, and share one of these until they are written to.
    this.blank = new Uint8Array(this.size);
    this.confirmedBlank = new Uint8Array(this.size).fill(CONFIRMED);
    const untouched = () => ({ voxels: this.blank, edited: false, confirmed: 0, counts: new Map() });
    /** @type {Record<string, SliceState[]>} */
    this.states = Object.fromEntries(layers.map((layer) => [layer, Array.from({ length: shape[0] }, untouched)]));
  }

  /** For reading only. @param {string} layer @param {number} index */
  slice(layer, index) {
    return this.states[layer][index].voxels;
  }

  /** Call `recount` after writing. @param {string} layer @param {number} index */
  writable(layer, index) {
    const state = this.states[layer][index];
    if (state.voxels === this.blank || state.voxels === this.confirmedBlank) state.voxels = state.voxels.slice();
    return state.voxels;
  }

  /** Take over a slice from the server. @param {MaskSlice} slice */
  load({ layer, index, labels, edited = false }) {
    Object.assign(this.states[layer][index], { voxels: labels, edited });
    this.recount(layer, index);
  }

  /** @param {string} layer @param {number} index */
  recount(layer, index) {
    const state = this.states[layer][index];
    const { voxels } = state;
    const counts = new Map();
    let confirmed = 0;
    for (let start = 0, end = 0; start < voxels.length; start = end) {
      const mark = voxels[start];
      while (end < voxels.length && voxels[end] === mark) end++;
      if (mark & CONFIRMED) confirmed += end - start;
      if (mark & LABEL) counts.set(mark & LABEL, (counts.get(mark & LABEL) ?? 0) + end - start);
    }
    Object.assign(state, { counts, confirmed });
    if (counts.size === 0 && confirmed === 0) state.voxels = this.blank;
    if (counts.size === 0 && confirmed === this.size) state.voxels = this.confirmedBlank;
  }

  /** The number of voxels of each label that the slice holds. @param {string} layer @param {number} index */
  counts(layer, index) {
    return this.states[layer][index].counts;
  }

  /** @param {string} layer @param {number} index */
  isEdited(layer, index) {
    return this.states[layer][index].edited;
  }

  /** Whether a model may propose the slice afresh. @param {string} layer @param {number} index */
  isUntouched(layer, index) {
    return !this.isEdited(layer, index) && this.states[layer][index].confirmed === 0;
  }

  /** Wholly, and in every layer. @param {number} index */
  isConfirmed(index) {
    return this.layers.every((layer) => this.states[layer][index].confirmed === this.size);
  }

  /** @param {number} index */
  hasConfirmed(index) {
    return this.layers.some((layer) => this.states[layer][index].confirmed > 0);
  }

  /** @param {string} layer @param {number} value @param {import("./geometry.js").Geometry} geometry */
  volumeMl(layer, value, geometry) {
    return this.states[layer].reduce(
      (ml, { counts }, index) => ml + (counts.get(value) ?? 0) * geometry.voxelMl(index),
      0,
    );
  }
}
