/** One sequence of the scan: its voxels, their unit, and the settings that are in that unit. */

import { greyTable } from "./core/shading.js";
import { LUNG } from "./core/windows.js";
import { Voxels } from "./voxels.js";

/** @typedef {import("./core/windows.js").GreyWindow} GreyWindow */
/** @typedef {GreyWindow & {limited: boolean, lowest: number, highest: number, tolerance: number}} SequenceSettings */

const LUNG_OPACITY_HU = { lowest: -750, highest: 100 };

export class Sequence {
  /** @type {Int32Array | null} */
  #greys = null;

  /**
   * @param {import("./types.js").Scan} scan @param {number} number
   * @param {GreyWindow} preset The project's, for Hounsfield units.
   * @param {(first: number, last: number) => void} arrived
   */
  constructor(scan, number, preset, arrived) {
    const { name, unit, slope, intercept, window: automatic } = scan.sequences[number];
    this.number = number;
    this.name = name;
    this.unit = unit;
    this.slope = slope;
    this.intercept = intercept;
    this.voxels = new Voxels(scan, number, arrived);
    /** The least change of a setting: 1 for whole numbers, and otherwise at most a hundredth of the window. */
    this.step = slope === 1 ? 1 : 10 ** Math.floor(Math.log10(automatic[1] - automatic[0]) - 2);
    /** What it opens in, unless the reader has chosen otherwise. */
    this.usual = unit === "HU" ? { width: preset.width, level: preset.level } : this.windowBetween(automatic);
    const { width, level } = this.usual;
    const upperHalf = { lowest: level, highest: this.round(level + width / 2) };
    const limits = unit === "HU" && preset === LUNG ? LUNG_OPACITY_HU : upperHalf;
    /** @type {SequenceSettings} */
    this.settings = { width, level, limited: false, ...limits, tolerance: this.round(width / 10) };
  }

  /** Takes those of the changes that are its own. @param {Partial<SequenceSettings>} changes */
  set(changes) {
    const own = Object.entries(changes).filter(([name]) => name in this.settings);
    Object.assign(this.settings, Object.fromEntries(own));
    if ("width" in changes || "level" in changes) this.#greys = null;
  }

  get greys() {
    const { width, level } = this.settings;
    return (this.#greys ??= greyTable(this.integerFor(level), width / this.slope));
  }

  /** @param {number} integer As it is held in `voxels`. */
  valueFor(integer) {
    return integer * this.slope + this.intercept;
  }

  /** The inverse of `valueFor`, not rounded. @param {number} value */
  integerFor(value) {
    return (value - this.intercept) / this.slope;
  }

  /** To a whole number of steps. @param {number} value */
  round(value) {
    return Number((Math.round(value / this.step) * this.step).toPrecision(12));
  }

  /** @param {number[]} range The values to show as black and as white. */
  windowBetween([low, high]) {
    return { width: this.round(Math.max(high - low, this.step)), level: this.round((low + high) / 2) };
  }

  /** A window over one slice's own values. @param {number} index */
  windowOver(index) {
    const sorted = this.voxels.slice(index).toSorted();
    return this.windowBetween([0.005, 0.995].map((part) => this.valueFor(sorted[Math.floor(part * sorted.length)])));
  }

  /** Whether a voxel has arrived and lies within the limits; null if drawing is not limited. */
  get allows() {
    const { limited, lowest, highest } = this.settings;
    if (!limited) return null;
    const { voxels } = this;
    const [min, max] = [this.integerFor(lowest), this.integerFor(highest)];
    return (/** @type {number} */ slice, /** @type {number} */ offset) => {
      const integer = voxels.slice(slice)[offset];
      return voxels.has(slice) && min <= integer && integer <= max;
    };
  }
}
