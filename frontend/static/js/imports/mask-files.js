/** The list of mask files: the scan that each goes to, what it becomes, and what it would replace. */

import { el, fill } from "../lib/dom.js";

/**
 * @typedef {{ key: string, name: string }} Target
 * @typedef {object} MaskFile
 * @property {string} path
 * @property {string | null} scan A target's key.
 * @property {string} [reason] Why it has no scan.
 * @property {boolean} [doubtful] Whether it may well be meant for one.
 * @property {string} [group]
 * @property {string[]} [segments]
 * @property {Record<string, string>} [confirmed] By layer, who has confirmed it on that scan.
 */

export const LEAVE_OUT = "none";

export class MaskFileRow {
  /** @param {MaskFile} file @param {Map<string, string>} targets Scans' names by their keys. @param {string[]} [rivals] */
  constructor(file, targets, rivals) {
    this.rival = rivals?.find((path) => path !== file.path);
    this.file = file;
    this.targets = targets;
    this.filled = false;
    this.select = el("select", { required: true, ariaLabel: `The scan of ${file.path}` });
    if (file.doubtful) this.select.add(new Option("Choose…", ""));
    if (file.scan) this.select.add(new Option(targets.get(file.scan), file.scan));
    this.select.add(new Option("Leave out", LEAVE_OUT));
    // A thousand files of a thousand scans would make a million options, so a long list is filled when it is reached.
    if (targets.size <= 50) this.offerAll();
    for (const event of ["focus", "pointerdown"]) this.select.addEventListener(event, () => this.offerAll());
    this.outcome = el("td");
    this.element = el("tr", {}, el("td", {}, file.path), el("td", {}, this.select), this.outcome);
  }

  offerAll() {
    if (this.filled) return;
    this.filled = true;
    for (const [key, name] of this.targets) if (key !== this.file.scan) this.select.add(new Option(name, key));
  }

  /** Whether the lead has chosen otherwise than the plan has it. */
  get changed() {
    return Boolean(this.select.value) && this.select.value !== (this.file.scan ?? LEAVE_OUT);
  }

  /** @param {{ layer: string, text: string }[]} labels @param {string} instead What to say if there are none. @param {boolean} confirming */
  show(labels, instead, confirming) {
    const { reason, confirmed = {} } = this.file;
    const note = (/** @type {string} */ text) => el("small", { className: "scan-note" }, text);
    const replaced = Object.entries(confirmed).filter(([layer]) => confirming && labels.some((label) => label.layer === layer));
    if (this.changed) fill(this.outcome, el("span", { className: "muted" }, "Shown once the files are checked again"));
    else if (reason) fill(this.outcome, note(reason));
    else if (!labels.length) fill(this.outcome, el("span", { className: "muted" }, instead));
    else {
      const notes = replaced.map(([layer, who]) => note(`Replaces the ${layer} confirmed by ${who}, if it differs.`));
      if (this.rival) notes.push(note(`Differs from ${this.rival}. Leave one of them out.`));
      fill(this.outcome, [...new Set(labels.map((label) => label.text))].join(", "), ...notes);
    }
  }
}
