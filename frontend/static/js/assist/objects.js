/** The objects that gestures make: those still arriving, and the one that further gestures refine. */

import { toast } from "../lib/actions.js";
import { counted } from "../lib/wording.js";
import { differenceOf } from "../viewer/core/difference.js";
import { fetchRuns } from "../viewer/transfer.js";
import { Following } from "./following.js";
import { NOBODY, READER, READER_SINCE, THIS_GESTURE, authorsIn, frameOf } from "./object-rules.js";

/** @typedef {import("./following.js").Gesture} Gesture */
/** @typedef {import("../viewer/core/edit.js").Edit} Edit */
/** @typedef {import("../viewer/core/marks.js").RunSlice} RunSlice */

// The server's limit.
export const MAX_EARLIER = 20;
const UNASKED_ML = 3;

/** Fires "change" when there is something new to show. */
export class Objects extends EventTarget {
  /** Oldest first. The first is being followed, and the others have their own slice. @type {Set<Following>} */
  arriving = new Set();
  /** What the last one came to. */
  outcome = "";
  /** Those that can be refined, the latest last. Undoing one makes the one before it current again. @type {Following[]} */
  #refinable = [];
  /** @type {WeakMap<Edit, Following>} */
  #madeBy = new WeakMap();
  #queue = Promise.resolve();
  /** @type {Promise<RunSlice[]> | null} */
  #proposal = null;
  #previewing = false;

  /** @param {import("../viewer/viewer.js").Viewer} viewer @param {import("./adviser.js").Adviser} adviser */
  constructor(viewer, adviser) {
    super();
    this.viewer = viewer;
    this.adviser = adviser;
    // Whatever the reader does next must act on what they see.
    viewer.on("editing", () => viewer.edit || this.#keepArrived());
    viewer.on("reading", () => (this.#proposal = null));
    addEventListener("beforeunload", (event) => this.arriving.size > 0 && event.preventDefault());
  }

  /** The object that a gesture in its frame refines. */
  get current() {
    const { history, pen } = this.viewer;
    const stands = (/** @type {Following} */ each) => this.arriving.has(each) || each.edits.some((edit) => history.done.includes(edit));
    const latest = this.#refinable.findLast((each) => each.box && stands(each));
    return latest?.layer === pen.layer && latest.request.label === pen.value ? latest : undefined;
  }

  get frame() {
    const box = this.current?.box;
    return box ? frameOf(box, this.viewer.geometry.spacingMm) : null;
  }

  /** The next gesture begins another object, wherever it is. */
  end() {
    this.#refinable = [];
    this.viewer.redraw();
    this.#changed();
  }

  /** @param {Edit} edit */
  made(edit) {
    return this.#madeBy.has(edit);
  }

  /** Resolves once every object begun so far is in the marks. */
  settled() {
    return this.#queue;
  }

  /** What the reading began from, which tells the reader's older work from the rest. */
  proposal() {
    const fetched = (this.#proposal ??= fetchRuns(this.viewer.reading.id, 0));
    fetched.catch(() => (this.#proposal = null));
    return fetched;
  }

  /**
   * Resolves once the gesture's own slice is answered. The rest follows by itself.
   * @param {string} layer @param {Gesture} gesture @param {number} sequence
   * @param {{isWanted(): boolean, isDrawnSince(step: Edit): boolean}} meanwhile What the reader has done since the gesture.
   * @param {{refined?: Following, known?: Map<number, Uint8Array>}} from The object to refine, or the slice's answer.
   */
  async begin(layer, gesture, sequence, { isWanted, isDrawnSince }, { refined, known }) {
    const { viewer } = this;
    const [proposal, revision] = await Promise.all([this.proposal(), viewer.saved()]);
    const before = refined ? [...refined.request.earlier, refined.request].slice(-MAX_EARLIER) : [];
    const earlier = before.map(({ gesture: kind, axis, index, points, add, label }) => ({ gesture: kind, axis, index, points, add, label }));
    const proposed = proposal.filter((slice) => slice.layer === layer);
    const request = { ...gesture, revision, sequence, earlier, box: refined?.box ?? null };
    const following = new Following(viewer, layer, `${this.adviser.url(layer)}objects/`, request, (own, index) =>
      authorsIn(viewer.marks, proposed[index], viewer.history.done, (step) => this.#authorOf(step, own, isDrawnSince(step))),
    );
    if (known?.size) following.beginWith(known);
    else await following.advance();
    await viewer.idle();
    if (!isWanted()) return;
    this.arriving.add(following);
    this.#refinable.push(following);
    this.#keep(following);
    this.#queue = this.#queue.then(() => this.#complete(following));
    this.#changed();
    return following;
  }

  /** Drop what has not come of an object, and take back what has, unless other work lies on top. @param {Following} following */
  cancel(following) {
    const { viewer } = this;
    following.stopped = true;
    this.arriving.delete(following);
    while (following.edits.length > 0 && following.edits.at(-1) === viewer.history.done.at(-1)) {
      following.edits.pop();
      viewer.withdrawLatest();
    }
    this.outcome = following.edits.length > 0 ? `The ${following.note} is stopped. What had arrived stays.` : `The ${following.note} is cancelled.`;
    toast(this.outcome);
    this.#show();
  }

  /** @param {Edit} step @param {Following} own @param {boolean} isLater */
  #authorOf(step, own, isLater) {
    if (this.#madeBy.get(step) === own) return THIS_GESTURE;
    if (!step.byReader || this.made(step)) return NOBODY;
    return isLater ? READER_SINCE : READER;
  }

  /** @param {Following} following */
  async #complete(following) {
    let failure = "";
    await following.complete(() => (following.workerIsAway && !this.viewer.busy ? this.#keepArrived() : this.#show())).catch((error) => (failure = error.message));
    await this.viewer.idle();
    if (following.stopped) return;
    const wanted = !following.removesOlderMask || following.isHeldBack || (await this.#mayRemove(following));
    if (wanted) this.#keep(following);
    this.arriving.delete(following);
    this.#report(following, failure);
    this.#show();
  }

  /** One slice cannot show that a whole object is false, so much of it goes only if the reader agrees. @param {Following} following */
  async #mayRemove(following) {
    const { viewer } = this;
    const slices = following.preview();
    const changes = slices.map(({ layer, index, runs }) => ({ index, ...differenceOf(viewer.marks.states[layer][index].runs, runs) }));
    const ml = changes.reduce((sum, { index, removed }) => sum + removed * viewer.geometry.voxelMl(index), 0);
    return ml <= UNASKED_ML || viewer.offer(`Remove the rest of it too? ${viewer.describe(changes)}.`, slices);
  }

  /** @param {Following} following @param {string} failure */
  #report(following, failure) {
    const { changes, note, request, spared, cutShort, removesOlderMask, isHeldBack: locked } = following;
    const leftOut = locked && changes.length > 0 ? following.preview().length : 0;
    const nothing = request.add ? "Nothing was found to add there." : "Nothing of this label to remove there.";
    const cautions = [
      failure && `It may be incomplete. ${failure}`,
      leftOut > 0 && `It is incomplete: ${counted(leftOut, "slice")} left out, as its label is now locked or hidden.`,
      cutShort && "It was too long to follow to its ends: carry its last slice on with Shift+P.",
      spared.size > 0 && `What you drew or confirmed in ${counted(spared.size, "slice")} stays as it was.`,
    ].filter(Boolean);
    const said = changes.length > 0 ? `${note} on ${this.viewer.describe(changes)}.` : locked ? `The ${note} would change a locked or hidden label.` : nothing;
    this.outcome = [said, ...cautions].join(" ");
    if (changes.length === 0 || cautions.length > 0 || removesOlderMask) toast(this.outcome, failure || cutShort || leftOut ? "warning" : undefined);
  }

  /** @param {Following} following */
  #keep(following) {
    following.keep();
    for (const edit of following.edits) this.#madeBy.set(edit, following);
  }

  #keepArrived() {
    if (this.arriving.size === 0) return;
    for (const following of this.arriving) if (!following.removesOlderMask) this.#keep(following);
    this.#show();
  }

  #show() {
    const [first] = this.arriving;
    const slices = first?.preview() ?? [];
    if (!this.viewer.offered && (slices.length > 0 || this.#previewing)) this.viewer.compare(slices.length > 0 ? slices : null);
    this.#previewing = slices.length > 0;
    this.viewer.redraw();
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
