/** Better proposals for untouched slices. They are only an offer until the reader takes them. */

import { attempt, toast } from "../lib/actions.js";
import { changesAny, differenceOf } from "../viewer/core/difference.js";

/** @typedef {import("./adviser.js").OfferedSlice} OfferedSlice */

const AUTOMATIC_KEY = "contourloop.takeProposalsAutomatically";
export const HELD_BACK = "Better proposals would change a locked or hidden label. Unlock or show it to take them.";

/** What is on offer is whatever the advice would still change. Fires "change" when that may be different. */
export class Proposals extends EventTarget {
  /** Slices never taken automatically, lest an undo be undone. @type {Set<number>} */
  #takenOnce = new Set();

  /** @param {import("../viewer/viewer.js").Viewer} viewer @param {import("./adviser.js").Adviser} adviser */
  constructor(viewer, adviser) {
    super();
    this.viewer = viewer;
    this.adviser = adviser;
    adviser.addEventListener("advice", () => {
      this.#takenOnce.clear();
      this.#changed();
      this.#takeOutOfView();
    });
    viewer.on("changed pen", () => this.#changed());
    const group = "AI help";
    viewer.addCommand({ id: "assist-take", label: "Take the better proposals", key: "t", group, run: () => this.take() });
    viewer.addCommand({ id: "assist-preview", label: "Preview them", key: "Shift+T", group, run: () => this.preview() });
  }

  /** The slices that taking would change, each with how many voxels. @param {Set<number>} [locked] */
  waiting(locked) {
    const { viewer } = this;
    const { advice, layer } = this.adviser;
    if (!advice || !viewer.editable) return [];
    const kept = locked ?? viewer.protectedIn(layer);
    return advice.slices
      .filter(({ index }) => viewer.takesProposal(layer, index))
      .map((slice) => ({ ...slice, ...differenceOf(viewer.marks.states[layer][slice.index].runs, slice.runs, kept) }))
      .filter(changesAny);
  }

  /** Whether anything would be waiting if no label were locked or hidden. */
  get isHeldBack() {
    return this.waiting(new Set()).length > 0;
  }

  /** "3 slices: 12 ml added, 0.4 ml removed". @param {ReturnType<Proposals["waiting"]>} slices */
  summary(slices) {
    return this.viewer.describe(slices);
  }

  /** Whether slices out of view take their proposals unasked. The choice is kept in this browser. */
  get automatic() {
    return localStorage.getItem(AUTOMATIC_KEY) === "true";
  }

  set automatic(chosen) {
    localStorage.setItem(AUTOMATIC_KEY, String(chosen));
    this.#takeOutOfView();
  }

  take() {
    return this.#withWaiting(async (slices) => {
      this.#apply(this.#expanded(slices));
      toast(`Took better proposals for ${this.summary(slices)}.`);
    });
  }

  preview() {
    return this.#withWaiting(async (slices) => {
      const expanded = this.#expanded(slices);
      if (await this.viewer.offer(`Better proposals for ${this.summary(slices)}.`, expanded)) this.#apply(expanded);
    });
  }

  /** @param {(slices: ReturnType<Proposals["waiting"]>) => Promise<void>} use */
  async #withWaiting(use) {
    if (this.viewer.busy) return;
    const slices = this.waiting();
    if (slices.length > 0) return attempt(() => use(slices));
    toast(this.isHeldBack ? HELD_BACK : this.adviser.isLearning ? "Still learning." : "No better proposals are waiting.");
  }

  async #takeOutOfView() {
    if (!this.automatic) return;
    await this.viewer.idle();
    const [shown] = this.viewer.cursor;
    this.#apply(this.#expanded(this.waiting().filter(({ index }) => index !== shown && !this.#takenOnce.has(index))));
  }

  /** @param {OfferedSlice[]} slices */
  #expanded(slices) {
    return slices.map(({ index, runs }) => ({ layer: this.adviser.layer, index, labels: runs.toVoxels() }));
  }

  /** @param {import("../viewer/core/marks.js").MaskSlice[]} slices */
  #apply(slices) {
    for (const { index } of slices) this.#takenOnce.add(index);
    this.viewer.applySlices("Better proposals", slices, { edited: false });
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
