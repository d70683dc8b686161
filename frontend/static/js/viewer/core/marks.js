/** A reading's masks: one byte a voxel, holding its label and, in the top bit, whether it is confirmed. */

import { Runs } from "./runs.js";

export const LABEL = 127;
export const UNSURE = 127;
export const CONFIRMED = 128;

/** @typedef {{layer: string, index: number}} SliceName */
/** @typedef {SliceName & {labels: Uint8Array, edited?: boolean}} MaskSlice */
/** @typedef {SliceName & {runs: Runs, edited?: boolean}} RunSlice */

/**
 * @typedef {object} SliceState
 * @property {Runs} runs Behind `voxels` from a write until the next `recount`, as are the counts.
 * @property {Uint8Array | null} voxels Only the slices lately used have them.
 * @property {boolean} edited
 * @property {number} confirmed How many voxels are.
 * @property {Map<number, number>} counts
 */

const EXPANDED_BYTES = 32e6;

export class Marks {
  /** The slices whose voxels may be dropped, oldest first. @type {Set<SliceState>} */
  #expanded = new Set();

  /** @param {number[]} shape @param {string[]} layers @param {number} [expandedBytes] */
  constructor(shape, layers, expandedBytes = EXPANDED_BYTES) {
    this.shape = shape;
    this.layers = layers;
    this.size = shape[1] * shape[2];
    this.mostExpanded = Math.max(expandedBytes / this.size, layers.length);
    const runs = Runs.blank(this.size);
    const untouched = () => ({ runs, voxels: null, edited: false, confirmed: 0, counts: new Map() });
    /** @type {Record<string, SliceState[]>} */
    this.states = Object.fromEntries(layers.map((layer) => [layer, Array.from({ length: shape[0] }, untouched)]));
  }

  /** For reading only. @param {string} layer @param {number} index @returns {Uint8Array} */
  slice(layer, index) {
    const state = this.states[layer][index];
    if (state.voxels) return state.voxels;
    this.#keep(state);
    return (state.voxels = state.runs.toVoxels());
  }

  /** @param {SliceState} state */
  #keep(state) {
    this.#expanded.delete(state);
    for (const oldest of this.#expanded) {
      if (this.#expanded.size < this.mostExpanded) break;
      this.#expanded.delete(oldest);
      oldest.voxels = null;
    }
    this.#expanded.add(state);
  }

  /** Call `recount` after writing. @param {string} layer @param {number} index */
  writable(layer, index) {
    const voxels = this.slice(layer, index);
    this.#expanded.delete(this.states[layer][index]);
    return voxels;
  }

  /**
   * A layer's marks in one cut. A reformat reads a line of every slice, and expands none.
   * @param {string} layer @param {import("./plane.js").Plane} plane @param {number} index
   */
  cut(layer, plane, index) {
    if (plane.axis === 0) return this.slice(layer, index);
    const states = this.states[layer];
    const picture = plane.cut((slice) => states[slice].voxels, index, new Uint8Array(plane.width * plane.height));
    states.forEach(({ voxels, runs }, slice) => voxels ?? runs.readInto(picture, plane, index, slice));
    return picture;
  }

  /** Take over a slice from the server. @param {RunSlice} slice */
  load({ layer, index, runs, edited = false }) {
    const state = Object.assign(this.states[layer][index], { voxels: null, edited });
    this.#expanded.delete(state);
    tally(state, runs);
  }

  /** @param {string} layer @param {number} index */
  recount(layer, index) {
    const state = this.states[layer][index];
    if (this.#expanded.has(state) || !state.voxels) return;
    tally(state, Runs.of(state.voxels));
    this.#keep(state);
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

  /** Wholly, and in all these layers. @param {number} index @param {string[]} layers */
  isConfirmed(index, layers) {
    return layers.every((layer) => this.states[layer][index].confirmed === this.size);
  }

  /** @param {number} index @param {string[]} layers */
  hasConfirmed(index, layers) {
    return layers.some((layer) => this.states[layer][index].confirmed > 0);
  }

  /** @param {string} layer @param {number} value @param {import("./geometry.js").Geometry} geometry */
  volumeMl(layer, value, geometry) {
    return this.states[layer].reduce(
      (ml, { counts }, index) => ml + (counts.get(value) ?? 0) * geometry.voxelMl(index),
      0,
    );
  }
}

/** @param {SliceState} state @param {Runs} runs */
function tally(state, runs) {
  const voxels = runs.histogram();
  Object.assign(state, { runs, confirmed: 0, counts: new Map() });
  for (let label = 0; label <= LABEL; label++) {
    const count = voxels[label] + voxels[label | CONFIRMED];
    state.confirmed += voxels[label | CONFIRMED];
    if (label && count) state.counts.set(label, count);
  }
}
