/**
 * Saves on their way to the server. Each is stored before it is sent, never changes, and is sent in order until it is
 * answered. It names the save that it follows, so any tab may send any stored save and the outcome is the same.
 * One that is refused stays stored, since the reason may pass: a project is unarchived, or a reader invited again.
 */

/**
 * A write other than of masks. It must be safe to send twice.
 * @typedef {{method: "POST" | "PUT" | "PATCH" | "DELETE", url: string, body?: object, what: string}} Write
 */
/**
 * A write, or else a revision of a reading.
 * @typedef {Partial<Omit<Write, "body">> & {reading?: number, scan?: {id: number, name: string}, body: {request_id: string} & Record<string, any>}} Save
 */
/** @typedef {{status: number, body?: any, message?: string}} Answer Status 0: the server cannot be reached. */
/** @typedef {{add(save: Save): Promise<unknown>, remove(save: Save): Promise<unknown>}} Store */
/** @typedef {"saved" | "saving" | "offline" | "logged-out" | "refused"} State */

/** @param {number} status */
export const isFinalRefusal = (status) => [400, 404, 413].includes(status);

export class Outbox {
  /** @type {Save[]} */
  queue = [];
  /** @type {State} */
  state = "saved";
  /** Why the first save has not gone through. */
  message = "";
  /** The saves that would be lost if the page closed now, because the browser would not store them. */
  unstored = new Set();
  /** @type {Promise<void> | null} */
  #sending = null;
  /** @type {(() => void)[]} */
  #awaitingAnswer = [];
  #storing = 0;
  /** The saves of this page that have yet to be tried. @type {Set<Save>} */
  #untried = new Set();
  /** Refused writes other than of masks, which hold back nothing. @type {Save[]} */
  #passedOver = [];

  /**
   * @param {{store: Store, send(save: Save): Promise<Answer>, pause(): Promise<unknown>}} means
   * @param {{answered(save: Save, answer: Answer): void, kept(save: Save, answer: Answer): void, changed(): void}} listener
   */
  constructor(means, listener) {
    this.means = means;
    this.listener = listener;
  }

  /** @param {Save} save */
  async add(save) {
    if (this.state === "saved") this.#become("saving");
    this.#storing++;
    await this.means.store.add(save).catch(() => this.unstored.add(save));
    this.#storing--;
    if (!this.isHeldUp) this.#untried.add(save);
    this.resume([save]);
  }

  /** Send saves that are already stored, after another try of those that were refused. @param {Save[]} saves */
  resume(saves) {
    if (!this.#sending) this.queue.unshift(...this.#passedOver.splice(0));
    this.queue.push(...saves);
    if (this.queue.length > 0) this.#sending ??= this.#sendAll();
  }

  /** Try each of the saves that earlier pages left. Those refused are left in the store. @param {Save[]} saves */
  async recover(saves) {
    for (const save of saves) {
      this.resume([save]);
      await this.settled();
      [this.queue, this.#passedOver] = [[], []];
    }
    this.#become("saved");
  }

  get sending() {
    return this.#sending !== null;
  }

  /** Resolves when nothing is left to send, or a save has been refused. */
  async settled() {
    while (this.#sending) await this.#sending;
  }

  /** Whether the last try went unanswered, or met an ended session. */
  get isHeldUp() {
    return this.state === "offline" || this.state === "logged-out";
  }

  /** Resolves once a save has been tried. Ask only while `sending`. @returns {Promise<void>} */
  nextAnswer() {
    return new Promise((resolve) => this.#awaitingAnswer.push(resolve));
  }

  async #sendAll() {
    this.#become("saving");
    while (this.queue.length > 0 && this.state !== "refused") {
      await this.#send(this.queue[0]);
      for (const resolve of this.#awaitingAnswer.splice(0)) resolve();
      if (this.isHeldUp) await this.means.pause();
    }
    this.#sending = null;
    for (const resolve of this.#awaitingAnswer.splice(0)) resolve();
  }

  /**
   * Later masks build on a refused revision, so it holds them back. Nothing builds on another write, and one that is
   * refused as it is made is given up: its author is there to be told.
   * @param {Save} save
   */
  async #send(save) {
    const answer = await this.means.send(save);
    const { status, message } = answer;
    const refused = isFinalRefusal(status) || (status === 403 && Boolean(save.what));
    if (!refused && ![200, 409].includes(status)) {
      this.#untried.clear();
      return this.#become(status === 401 ? "logged-out" : "offline", message);
    }
    const isFirstTry = this.#untried.delete(save);
    if (refused && !(save.what && isFirstTry)) {
      this.listener.kept(save, answer);
      if (!save.what) return this.#become("refused", message);
      this.#passedOver.push(...this.queue.splice(0, 1));
    } else {
      await this.#remove(save, status === 409 && !save.what);
      this.listener.answered(save, answer);
    }
    this.#become(this.queue.length + this.#storing > 0 ? "saving" : "saved");
  }

  /** @param {Save} save The first in the queue. @param {boolean} [staysStored] Until its conflict is settled. */
  async #remove(save, staysStored = false) {
    if (!staysStored) await this.means.store.remove(save).catch(() => {}); // If it stays, it is sent again and applies once.
    this.queue.shift();
    this.unstored.delete(save);
  }

  /** @param {State} state */
  #become(state, message = "") {
    this.state = state;
    this.message = message;
    this.listener.changed();
  }
}
