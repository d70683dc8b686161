/** Getting each gesture its answer: a correction of one slice, a new object, or a better one. */

import { toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { CONFIRMED, LABEL } from "../viewer/core/marks.js";
import { packSlice, unpackSlice } from "../viewer/transfer.js";
import { noteFor } from "./following.js";
import { holds } from "./object-rules.js";
import { MAX_EARLIER } from "./objects.js";

/** @typedef {import("./following.js").Gesture} Gesture */
/** @typedef {import("./following.js").Following} Following */
/** @typedef {{layer: string, sequence: number, gesture: Gesture, after: unknown, steps: Set<object>, settle(): void}} Awaited */

/** Sends gestures one at a time, so that each starts from the last one's answer. */
export class Answering {
  #queue = Promise.resolve();
  /** The gestures whose answers alone have made a slice what it now is. */
  #run = { slice: "", gestures: /** @type {Gesture[]} */ ([]) };
  /** Those neither answered nor cancelled, oldest first. @type {Set<Awaited>} */
  #awaited = new Set();
  /** The undo steps that answers on one slice made. @type {WeakSet<object>} */
  #answers = new WeakSet();
  /** The latest undo step when each object was begun. @type {WeakMap<Following, unknown>} */
  #begunAfter = new WeakMap();

  /**
   * @param {import("../viewer/viewer.js").Viewer} viewer @param {import("./adviser.js").Adviser} adviser
   * @param {import("./objects.js").Objects} objects
   */
  constructor(viewer, adviser, objects) {
    this.viewer = viewer;
    this.adviser = adviser;
    this.objects = objects;
    viewer.on("changed", () => (this.#run = { slice: "", gestures: [] }));
    viewer.cancelAwaited = (onlyIfLatest) => this.#cancelLast(onlyIfLatest);
    viewer.answered = async () => {
      // Further gestures may be made meanwhile.
      for (let queue; queue !== this.#queue;) await (queue = this.#queue).then(() => objects.settled());
    };
  }

  /** The latest undo step that is no answer. */
  get #lastEdit() {
    return this.viewer.history.done.findLast((edit) => !this.#answers.has(edit) && !this.objects.made(edit));
  }

  /** @param {boolean} onlyIfLatest */
  #cancelLast(onlyIfLatest) {
    const last = [...this.#awaited].at(-1);
    if (last) {
      if (onlyIfLatest && last.after !== this.#lastEdit) return false;
      last.settle();
      toast(`The ${noteFor(last.gesture)} is cancelled.`);
      return true;
    }
    const latest = this.viewer.history.done.at(-1);
    const isLatest = (/** @type {Following} */ each) => (each.edits.at(-1) ?? this.#begunAfter.get(each)) === latest;
    const following = [...this.objects.arriving].findLast((each) => !onlyIfLatest || isLatest(each));
    if (following) this.objects.cancel(following);
    return Boolean(following);
  }

  /**
   * Resolves once its own slice is answered, it is cancelled, or the reader has been told why nothing changed.
   * @param {Gesture} gesture @returns {Promise<void>}
   */
  send(gesture) {
    return new Promise((resolve) => {
      const settle = () => {
        this.#awaited.delete(awaited);
        resolve();
      };
      const { history, pen, sequence } = this.viewer;
      const awaited = { layer: pen.layer, sequence: sequence.number, gesture, after: this.#lastEdit, steps: new Set(history.done), settle };
      this.#awaited.add(awaited);
      this.#queue = this.#queue
        .then(() => this.#answer(awaited))
        .catch((error) => {
          if (this.#awaited.has(awaited)) toast(`The ${noteFor(gesture)} changed nothing. ${error.message}`, "warning");
          this.adviser.poll();
        })
        .then(settle);
    });
  }

  /** @param {Awaited} awaited */
  async #answer(awaited) {
    const { objects, viewer } = this;
    const { layer, sequence, gesture } = awaited;
    const isWanted = () => this.#awaited.has(awaited);
    if (!isWanted()) return;
    if (this.#refines(awaited)) await objects.settled();
    const refined = this.#refines(awaited) ? objects.current : undefined;
    const meant = refined || gesture.gesture === "drawn" ? { label: gesture.label, known: undefined } : await this.#answerOnSlice(awaited);
    if (!meant || !isWanted()) return;
    const isDrawnSince = (/** @type {object} */ step) => !awaited.steps.has(step) && !this.#answers.has(step);
    const following = await objects.begin(layer, { ...gesture, label: meant.label }, sequence, { isWanted, isDrawnSince }, { refined, known: meant.known });
    if (following) this.#begunAfter.set(following, viewer.history.done.at(-1));
  }

  /** A gesture that is aimed at another label, or that clears an area, is no refinement. @param {Awaited} awaited */
  #refines({ layer, gesture }) {
    const { frame, current } = this.objects;
    if (!frame || current?.layer !== layer || current.request.label !== gesture.label) return false;
    if (gesture.gesture === "drawn" || !holds(frame, gesture)) return false;
    if (["box", "lasso"].includes(gesture.gesture)) return gesture.add;
    const { plane } = this.viewer.panes[gesture.axis];
    const [[v, u]] = gesture.points;
    const under = this.viewer.marks.slice(layer, plane.sliceOf(v, gesture.index))[plane.offsetOf(u, v, gesture.index)] & LABEL;
    return under === 0 || under === gesture.label;
  }

  /**
   * If the gesture means a whole object, this changes nothing, and resolves with its label and what is known of it.
   * @param {Awaited} awaited
   */
  async #answerOnSlice(awaited) {
    const { viewer } = this;
    const { layer, gesture } = awaited;
    const { axis, index } = gesture;
    const { plane } = viewer.panes[axis];
    const slice = `${layer}:${axis}:${index}`;
    const earlier = this.#run.slice === slice ? this.#run.gestures.slice(-MAX_EARLIER) : [];
    const sent = labelsOf(viewer.marks.cut(layer, plane, index));
    const body = { ...gesture, earlier, or_object: true, labels: await packSlice(sent) };
    const { labels: packed, object_label: label } = await api("POST", `${this.adviser.url(layer)}gestures/`, body);
    const changes = changesIn(plane, index, sent, await unpackSlice(packed));
    if (label) {
      /** @type {Map<number, Uint8Array>} */
      const known = new Map([...changes.keys()].map((stored) => [stored, new Uint8Array(viewer.marks.size)]));
      for (const [stored, region] of known) for (const { offset } of changes.get(stored) ?? []) region[offset] = 1;
      return { label, known };
    }
    // The reader may have drawn on meanwhile, and their hand wins.
    await viewer.idle();
    if (!this.#awaited.has(awaited)) return null;
    const slices = [...changes].map(([stored, voxels]) => {
      const labels = viewer.marks.slice(layer, stored).slice();
      for (const { offset, old, value } of voxels) {
        if ((labels[offset] & LABEL) === old && (axis === 0 || labels[offset] < CONFIRMED)) labels[offset] = value;
      }
      return { layer, index: stored, labels };
    });
    const [note, locked] = [noteFor(gesture), viewer.protectedIn(layer)];
    if (viewer.applySlices(note, slices)) this.#answers.add(viewer.history.done[viewer.history.done.length - 1]);
    else if ([...changes.values()].flat().some(({ old, value }) => locked.has(old) || locked.has(value)))
      toast(`The ${note} would change a locked or hidden label.`);
    else toast(gesture.add ? "Nothing more to add there." : "Nothing of this label to remove there.");
    this.#run = { slice, gestures: [...earlier, gesture] };
    return null;
  }
}

/**
 * The voxels in which two versions of a cut differ, by stored slice.
 * @param {import("../viewer/core/plane.js").Plane} plane @param {number} index @param {Uint8Array} before @param {Uint8Array} after
 */
function changesIn(plane, index, before, after) {
  /** @type {Map<number, {offset: number, old: number, value: number}[]>} */
  const changes = new Map();
  for (let at = 0; at < before.length; at++) {
    if (before[at] === after[at]) continue;
    const [u, v] = [at % plane.width, Math.floor(at / plane.width)];
    const slice = plane.sliceOf(v, index);
    if (!changes.has(slice)) changes.set(slice, []);
    changes.get(slice)?.push({ offset: plane.offsetOf(u, v, index), old: before[at], value: after[at] });
  }
  return changes;
}

/** @param {Uint8Array} marks */
function labelsOf(marks) {
  const labels = marks.slice();
  for (let voxel = 0; voxel < labels.length; voxel++) labels[voxel] &= LABEL;
  return labels;
}
