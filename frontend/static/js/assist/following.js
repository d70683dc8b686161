/** One gesture's object, as the server follows it through the volume. */

import { api, isOutage } from "../lib/api.js";
import { pause } from "../lib/pause.js";
import { differenceOf } from "../viewer/core/difference.js";
import { Runs } from "../viewer/core/runs.js";
import { unpackSlice } from "../viewer/transfer.js";
import { labelsWith } from "./object-rules.js";

/** @typedef {import("../viewer/core/edit.js").Edit} Edit */
/** @typedef {import("./object-rules.js").Box} Box */
/** @typedef {{gesture: string, axis: number, index: number, points: number[][], add: boolean, label: number}} Gesture */
/** @typedef {Gesture & {revision: number, sequence: number, box: Box | null, earlier: Gesture[]}} Request */

// A worker that has died is back within this time, and carries on.
const [RETRY_MS, MOST_RETRIES] = [2000, 30];

export class Following {
  /** By stored slice, 1 where the gesture adds or removes. @type {Map<number, Runs>} */
  #regions = new Map();
  /** The slices whose region has changed since they were last put into the marks. @type {Map<number, Runs | null>} */
  #previewed = new Map();
  /** Those of them whose preview is out of date. @type {Set<number>} */
  #news = new Set();
  /** What it has put into the marks. @type {Map<number, import("../viewer/core/difference.js").Difference>} */
  #changed = new Map();
  #step = 0;
  #hasBegun = false;
  /** Its undo step, or several if later work came to lie on the same voxels. @type {Edit[]} */
  edits = [];
  /** The slices in which it left confirmed voxels, or the reader's own, as they were. @type {Set<number>} */
  spared = new Set();
  /** @type {Box | null} */
  box = null;
  done = false;
  cutShort = false;
  stopped = false;
  workerIsAway = false;

  /**
   * @param {import("../viewer/viewer.js").Viewer} viewer @param {string} layer @param {string} url @param {Request} request
   * @param {(following: Following, index: number) => Uint8Array} authorsIn
   */
  constructor(viewer, layer, url, request, authorsIn) {
    this.viewer = viewer;
    this.layer = layer;
    this.url = url;
    this.request = request;
    this.authorsIn = authorsIn;
    this.note = noteFor(request);
  }

  /** Whether it removes from a mask that is not the object being refined. */
  get removesOlderMask() {
    return !this.request.add && !this.request.box;
  }

  /** How many slices it reaches so far. */
  get sliceCount() {
    return [...this.#regions.values()].filter(({ marks }) => marks.includes(1)).length;
  }

  /** The slices that it has changed, and by how much. */
  get changes() {
    return [...this.#changed].map(([index, difference]) => ({ index, ...difference })).filter(({ added, removed }) => added + removed > 0);
  }

  /** Start from the gesture's own slice, answered already. @param {Map<number, Uint8Array>} regions By stored slice. */
  beginWith(regions) {
    for (const [index, region] of regions) this.#take(index, Runs.of(region));
  }

  /** @param {number} index @param {Runs} region */
  #take(index, region) {
    this.#regions.set(index, region);
    this.#news.add(index);
  }

  /** Have the server work on for a moment. */
  async advance() {
    const answer = await api("POST", this.url, { ...this.request, step: this.#step });
    /** @type {[number, Runs][]} */
    const slices = await Promise.all(answer.slices.map(async (/** @type {any} */ { index, labels }) => [index, Runs.of(await unpackSlice(labels))]));
    if (answer.replaces) for (const index of this.#regions.keys()) this.#take(index, Runs.blank(this.viewer.marks.size));
    for (const [index, region] of slices) this.#take(index, region);
    if (answer.step !== this.#step || answer.done) this.box = answer.box;
    [this.#step, this.done, this.cutShort] = [answer.step, answer.done, answer.cut_short];
  }

  /** Go on to the object's ends, and call `progressed` after each turn. @param {() => void} progressed */
  async complete(progressed) {
    for (let failures = 0; !this.done && !this.stopped; progressed()) {
      try {
        await this.advance();
        [failures, this.workerIsAway] = [0, false];
      } catch (error) {
        if (!isOutage(error) || ++failures > MOST_RETRIES) throw error;
        this.workerIsAway = true;
        progressed();
        await pause(RETRY_MS);
      }
    }
  }

  /** The slices that are not in the marks yet, as they would be. @param {Iterable<number>} [outdated] */
  preview(outdated = this.#news) {
    const { viewer, layer, request } = this;
    for (const index of outdated) {
      const region = this.#regions.get(index)?.toVoxels() ?? new Uint8Array();
      const pointedAt = request.axis === 0 && request.index === index && !this.#hasBegun;
      const { labels, spared } = labelsWith(viewer.marks.slice(layer, index), this.authorsIn(this, index), region, request, pointedAt);
      this.#previewed.set(index, labels && Runs.of(labels));
      this.spared[spared ? "add" : "delete"](index);
    }
    this.#news.clear();
    return [...this.#previewed].flatMap(([index, runs]) => (runs ? [{ layer, index, runs }] : []));
  }

  /** Whether its label is locked or hidden. */
  get isHeldBack() {
    return this.viewer.protectedIn(this.layer).has(this.request.label);
  }

  /** Put what has arrived into the marks as they are now, in the gesture's own undo step. What is held back stays a preview. */
  keep() {
    if (this.isHeldBack) return;
    const { viewer, layer, edits } = this;
    const slices = this.preview(new Set([...this.#previewed.keys(), ...this.#news]));
    this.#previewed.clear();
    this.#hasBegun = true;
    const before = slices.map(({ index }) => viewer.marks.states[layer][index].runs);
    if (slices.length === 0 || !viewer.applySlices(this.note, slices)) return;
    const made = viewer.history.done[viewer.history.done.length - 1];
    if (!viewer.history.joinLatest(edits.at(-1))) edits.push(made);
    slices.forEach(({ index, runs }, at) => {
      const { added, removed } = differenceOf(before[at], runs);
      const net = (this.#changed.get(index)?.[this.request.add ? "added" : "removed"] ?? 0) + (this.request.add ? added - removed : removed - added);
      this.#changed.set(index, { added: this.request.add ? net : 0, removed: this.request.add ? 0 : net, relabelled: 0 });
    });
  }
}

/** Its name in the history. @param {Gesture} gesture */
export const noteFor = ({ gesture }) => (gesture === "drawn" ? "AI carry" : `AI ${gesture}`);
