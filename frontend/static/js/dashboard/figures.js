/** The dashboard's data, and how its numbers are written. */

import { el, fill } from "../lib/dom.js";

/**
 * @typedef {{ count: number, mean: number, sd: number | null }} Spread
 * @typedef {{ key: string, name: string, dice: Spread }} Group
 * @typedef {{ scan: number, name: string, site: string, reading: number | null, reader: string | null, slice: number | null, value: number | null }} ScanRow
 * @typedef {{ name: string, parameters: Record<string, number>, aic: number, bic: number, kolmogorov_smirnov?: number, cramer_von_mises?: number, anderson_darling?: number }} Fit
 *
 * @typedef {object} Column One proposer.
 * @property {number} number
 * @property {string} method
 * @property {string} title
 * @property {boolean} in_use
 * @property {boolean | null} accepted
 * @property {number} scans
 * @property {number} slices
 * @property {Record<string, Spread>} effort
 * @property {{ dice: Spread, assisted: boolean } | null} validation
 * @property {Spread | null} proposals
 *
 * @typedef {object} Forecast
 * @property {number} readings_left
 * @property {number} sampled_scans_left
 * @property {number} timed_scans_needed
 * @property {number[]} minutes
 * @property {Fit[]} fits
 * @property {number[][][]} curves
 * @property {number[] | null} minutes_left
 *
 * @typedef {object} Figures
 * @property {string} layer
 * @property {boolean} simulated
 * @property {boolean} own_scores_only
 * @property {{ title: string, dice: number | null, label_dice: Record<string, number>, patients: number, assisted: boolean }} in_use
 * @property {number} made_elsewhere
 * @property {Record<string, Spread>} unassisted
 * @property {Column[]} iterations
 * @property {Group[]} by_label
 * @property {Group[]} by_reader
 * @property {Group[]} by_site
 * @property {ScanRow[]} worst
 * @property {{ iteration: number, points: number[][] }[]} losses
 * @property {{ statuses: { key: string, name: string, scans: number }[], baseline_picked: number, baseline_waiting: number }} progress
 * @property {Forecast} forecast
 */

/** @type {Record<string, string>} */
export const EFFORT_TITLES = {
  minutes: "Minutes per scan",
  slices_corrected: "Slices corrected per scan (simulated)",
  contour_cm: "Contour per scan, cm (simulated)",
  contour_percent: "Contour left to draw, % (simulated)",
};

/** The measure of effort that is charted. @param {Figures} figures */
export const mainEffort = (figures) => (figures.simulated ? "contour_percent" : "minutes");

/** @param {number} value */
export const diceText = (value) => value.toFixed(2);

/** @param {number} value */
export const amountText = (value) => value.toLocaleString([], { maximumFractionDigits: value < 1 ? 2 : value < 100 ? 1 : 0 });

/** @param {Spread} spread @param {(value: number) => string} write */
export const spreadText = ({ mean, sd }, write) => (sd === null ? write(mean) : `${write(mean)} ± ${write(sd)}`);

/** What a chart shows until it has data. @param {HTMLElement} container @param {string} text */
export function showWaiting(container, text) {
  fill(container, el("p", { className: "waiting" }, text));
}
