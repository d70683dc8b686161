/**
 * Saves on their way to the server. Each is stored before it is sent, never changes, and is sent in order until it is
 * answered. It names the save that it follows, so any tab may send any stored save and the outcome is the same.
 */

/** @typedef {{reading: number, body: {request_id: string} & Record<string, any>}} Save */
/** @typedef {{status: number, number?: number, message?: string}} Answer Status 0: the server cannot be reached. */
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

  /**
   * @param {{store: Store, send(save: Save): Promise<Answer>, pause(): Promise<unknown>}} means
   * @param {{answered(save: Save, answer: Answer): void, changed(): void}} listener
   */
  constructor(means, listener) {
    this.means = means;
    this.listener = listener;
  }

  /** @param {Save} save */
  async add(save) {
    await this.means.store.add(save).catch(() => this.unstored.add(save));
    this.resume([save]);
  }

  /** Send saves that are already stored. @param {Save[]} saves */
  resume(saves) {
    this.queue.push(...saves);
    if (this.queue.length > 0 && this.state !== "refused") this.#sending ??= this.#sendAll();
  }

  get sending() {
    return this.#sending !== null;
  }

  /** Give up the save that was refused, and go on with the others. */
  async skip() {
    await this.#remove(this.queue[0]);
    this.#become("saved");
    this.resume([]);
  }

  /** Resolves when nothing is left to send, or a save has been refused. */
  async settled() {
    while (this.#sending) await this.#sending;
  }

  async #sendAll() {
    this.#become("saving");
    while (this.queue.length > 0 && this.state !== "refused") {
      const [save] = this.queue;
      const answer = await this.means.send(save);
      if (answer.number !== undefined) {
        await this.#remove(save);
        this.listener.answered(save, answer);
        this.#become(this.queue.length > 0 ? "saving" : "saved");
      } else if (isFinalRefusal(answer.status)) {
        this.#become("refused", answer.message);
      } else {
        this.#become([401, 403].includes(answer.status) ? "logged-out" : "offline", answer.message);
        await this.means.pause();
      }
    }
    this.#sending = null;
  }

  /** @param {Save} save The first in the queue. */
  async #remove(save) {
    await this.means.store.remove(save).catch(() => {}); // If it stays, it is sent again and applies once.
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
