/** Keeps the AI's advice on the active layer up to date with what the reader has confirmed. */

import { api } from "../lib/api.js";
import { Runs } from "../viewer/core/runs.js";
import { unpackSlice } from "../viewer/transfer.js";

/** @typedef {import("../viewer/viewer.js").Viewer} Viewer */
/** @typedef {{index: number, row: number, column: number, rows: number, columns: number}} Place */
/** @typedef {{index: number, runs: Runs}} OfferedSlice */
/** @typedef {{slices: OfferedSlice[], places: Place[], doubt: number[], dice: number | null}} Advice */
/**
 * @typedef {object} Status The first four give a reason, and are empty when all is well.
 * @property {string} withheld
 * @property {string} gestures_off
 * @property {string} objects_off
 * @property {string} learning_off
 * @property {number} asked
 * @property {number} answered
 */

const POLL_MS = { learning: 250, off: 2000, idle: 15_000 };
// A request is lost if its worker dies on it, and asking twice costs nothing.
const ASK_AGAIN_MS = 30_000;

/** Fires "status" after every poll, and "advice" when the advice is replaced or withdrawn. */
export class Adviser extends EventTarget {
  /** @type {Status | null} */
  status = null;
  /** @type {Advice | null} */
  advice = null;
  layer = "";
  /** Whether the marks have changed in a way that the server has not been asked about. */
  #outdated = true;
  /** The layer's confirmed slices, so that withdrawing one is unlearnt. @type {Set<number>} */
  #taught = new Set();
  #askedAt = 0;
  /** The number of the last answer that is of no further use: it is held already, or predates this page. */
  #spent = Infinity;
  #timer = 0;
  #round = 0;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    super();
    this.viewer = viewer;
  }

  start() {
    const { viewer } = this;
    viewer.on("changed", async (/** @type {{slices: {layer: string, index: number}[]}} */ { slices }) => {
      const own = slices.filter(({ layer }) => layer === this.layer).map(({ index }) => index);
      const teaches = own.some((index) => viewer.marks.hasConfirmed(index, [this.layer]) || this.#taught.has(index));
      for (const index of own) this.#taught[viewer.marks.hasConfirmed(index, [this.layer]) ? "add" : "delete"](index);
      // If the save fails, the viewer says so, and there is nothing new to learn from.
      if (!teaches || !(await viewer.saved({ waits: true }).then(Boolean, () => false))) return;
      this.#outdated = true;
      this.poll();
    });
    viewer.on("pen", () => viewer.pen.layer !== this.layer && this.#restart());
    viewer.on("reading", () => this.#restart());
    this.#restart();
  }

  get isLearning() {
    const { status } = this;
    return !!status && !status.withheld && !status.learning_off && status.answered < status.asked;
  }

  /** Why the active layer gets no help at all; empty if it does. */
  get withheld() {
    if (!this.viewer.reading.mine) return "This is not your own reading.";
    return this.viewer.progress.parts[this.layer]?.finished ? "This layer is finished." : (this.status?.withheld ?? "");
  }

  /** @param {string} [layer] */
  url(layer = this.layer) {
    return `/api/readings/${this.viewer.reading.id}/assist/${encodeURIComponent(layer)}/`;
  }

  #restart() {
    Object.assign(this, { layer: this.viewer.pen.layer, status: null, advice: null });
    const states = this.viewer.marks.states[this.layer];
    this.#taught = new Set([...states.keys()].filter((index) => states[index].confirmed > 0));
    [this.#outdated, this.#spent] = [true, Infinity];
    this.dispatchEvent(new Event("advice"));
    this.dispatchEvent(new Event("status"));
    if (this.viewer.isOwn && !this.withheld) this.poll();
    else this.#stop();
  }

  #stop() {
    clearTimeout(this.#timer);
    this.#round++;
  }

  /** Hear from the server now, and again later. A newer call supersedes one still in flight. */
  async poll() {
    this.#stop();
    const round = this.#round;
    const { status, advice } = await this.#fetch().catch((error) => ({ status: unreachable(error), advice: null }));
    if (round !== this.#round) return;
    this.status = status;
    if (advice) {
      [this.advice, this.#spent] = [advice, status.answered];
      this.dispatchEvent(new Event("advice"));
    }
    this.dispatchEvent(new Event("status"));
    if (status.withheld) return;
    const pace = this.isLearning ? "learning" : status.gestures_off || status.learning_off ? "off" : "idle";
    this.#timer = window.setTimeout(() => this.poll(), POLL_MS[pace]);
  }

  /** @returns {Promise<{status: Status, advice: Advice | null}>} */
  async #fetch() {
    const url = this.url();
    /** @type {Status} */
    let status = await api("GET", url);
    if (status.withheld) return { status, advice: null };
    const lost = status.answered < status.asked && performance.now() - this.#askedAt > ASK_AGAIN_MS;
    const changed = status.gestures_off !== this.status?.gestures_off || status.learning_off !== this.status?.learning_off;
    if (url === this.url() && (lost || this.#outdated || (changed && !status.learning_off))) {
      this.#spent = Math.min(this.#spent, status.asked);
      [this.#outdated, this.#askedAt] = [false, performance.now()];
      status = await api("POST", `${url}advice/`);
    }
    const isNew = status.answered > this.#spent && !status.learning_off;
    return { status, advice: isNew ? await fetchAdvice(`${url}advice/`) : null };
  }
}

/** @param {string} url @returns {Promise<Advice>} */
async function fetchAdvice(url) {
  const advice = await api("GET", url);
  /** @param {{index: number, labels: string}} slice */
  const unpacked = async ({ index, labels }) => ({ index, runs: Runs.of(await unpackSlice(labels)) });
  return { ...advice, slices: await Promise.all(advice.slices.map(unpacked)) };
}

/** @param {Error} error @returns {Status} */
function unreachable({ message }) {
  return { withheld: "", gestures_off: message, objects_off: "", learning_off: message, asked: 0, answered: 0 };
}
