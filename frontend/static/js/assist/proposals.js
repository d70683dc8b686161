/** Better proposals for untouched slices. They are only an offer until the reader takes them. */

import { attempt, toast } from "../lib/actions.js";
import { counted } from "../lib/wording.js";
import { unpackSlice } from "../viewer/transfer.js";

/** @typedef {{index: number, labels: string}} PackedSlice */

const AUTOMATIC_KEY = "contourloop.takeProposalsAutomatically";

/** Fires "change" when what is waiting may have changed. */
export class Proposals extends EventTarget {
  /** The slices that hold the present advice. Undoing puts them on offer again. @type {Set<number>} */
  #taken = new Set();
  /** Those never taken automatically, lest an undo be undone. @type {Set<number>} */
  #takenOnce = new Set();
  #taking = false;

  /** @param {import("../viewer/viewer.js").Viewer} viewer @param {import("./adviser.js").Adviser} adviser */
  constructor(viewer, adviser) {
    super();
    this.viewer = viewer;
    this.adviser = adviser;
    adviser.addEventListener("advice", () => {
      this.#taken.clear();
      this.#takenOnce.clear();
      this.#changed();
      this.#takeOutOfView();
    });
    viewer.on("changed", (/** @type {{slices: {layer: string, index: number}[]}} */ { slices }) => {
      for (const { layer, index } of slices) if (layer === adviser.layer) this.#taken.delete(index);
      this.#changed();
    });
    const group = "AI help";
    viewer.addCommand({ id: "assist-take", label: "Take the better proposals", key: "t", group, run: () => this.take() });
    viewer.addCommand({ id: "assist-preview", label: "Preview them", key: "Shift+T", group, run: () => this.preview() });
  }

  get waiting() {
    const { advice, layer } = this.adviser;
    const slices = this.viewer.editable ? (advice?.slices ?? []) : [];
    return slices.filter(({ index }) => !this.#taken.has(index) && this.viewer.takesProposal(layer, index));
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
    return this.#withWaiting(async (slices) => toast(`Took better proposals for ${counted(this.#apply(slices), "slice")}.`));
  }

  preview() {
    return this.#withWaiting(async (slices) => {
      const { advice } = this.adviser;
      if (await this.viewer.offer(`Better proposals for ${counted(slices.length, "slice")}.`, slices)) this.#apply(slices, advice);
    });
  }

  /** @param {(slices: import("../viewer/core/marks.js").MaskSlice[]) => Promise<void>} use */
  async #withWaiting(use) {
    if (this.viewer.busy || this.#taking) return;
    if (this.waiting.length === 0) return toast(this.adviser.isLearning ? "Still learning." : "No better proposals are waiting.");
    this.#taking = true;
    await attempt(async () => use(await this.#unpacked(this.waiting)));
    this.#taking = false;
  }

  async #takeOutOfView() {
    if (!this.automatic) return;
    const { viewer, adviser } = this;
    const { advice } = adviser;
    const slices = await this.#unpacked(this.waiting);
    await viewer.idle();
    if (advice !== adviser.advice) return;
    this.#apply(slices.filter(({ index }) => index !== viewer.cursor[0] && !this.#takenOnce.has(index)));
  }

  /** @param {PackedSlice[]} slices */
  #unpacked(slices) {
    const { layer } = this.adviser;
    return Promise.all(slices.map(async ({ index, labels }) => ({ layer, index, labels: await unpackSlice(labels) })));
  }

  /** @param {import("../viewer/core/marks.js").MaskSlice[]} slices @param {unknown} advice That they came from. */
  #apply(slices, advice = this.adviser.advice) {
    const count = this.viewer.applySlices("Better proposals", slices, { edited: false });
    for (const { index } of advice === this.adviser.advice ? slices : []) {
      this.#taken.add(index);
      this.#takenOnce.add(index);
    }
    this.#changed();
    return count;
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
