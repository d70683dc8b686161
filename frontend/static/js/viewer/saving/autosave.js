/** Every edit goes to the server at once, by way of the browser's own store. So do answers, scores and comments. */

import { attempt, toast } from "../../lib/actions.js";
import { api } from "../../lib/api.js";
import { byId } from "../../lib/dom.js";
import { pause } from "../../lib/pause.js";
import { Outbox } from "../core/outbox.js";
import { packSlice } from "../transfer.js";
import { catchUp } from "./catching-up.js";
import { settleConflict } from "./conflicts.js";
import { offerToDiscard } from "./discarding.js";
import { newId } from "./ids.js";
import { Unsent } from "./unsent.js";

/** @typedef {import("../core/outbox.js").Save} Save */
/** @typedef {import("../core/outbox.js").Answer} Answer */
/** @typedef {import("../core/edit.js").ChangedSlice} ChangedSlice */

const RETRY_MS = 1500;
const SEEN_EVERY_MS = 2000;
// A request that hangs is given up and sent again; the server applies it once.
export const ANSWER_WITHIN_MS = 60_000;
const STATE_TEXTS = {
  saved: "Saved",
  saving: "Saving…",
  offline: "Not sent yet; kept in this browser",
  "logged-out": "Logged out; kept in this browser",
  refused: "Refused; kept in this browser",
  conflict: "Conflict",
};

/** @param {Save} save @param {string} owner @returns {Promise<Answer>} */
async function send({ reading, method = "POST", url = `/api/readings/${reading}/revisions/`, body }, owner) {
  return api(method, url, body, { headers: { "X-Account": owner }, signal: AbortSignal.timeout(ANSWER_WITHIN_MS) }).then(
    (answer) => ({ status: 200, body: answer }),
    (error) => {
      // What is gone need not be deleted: an earlier try may have arrived.
      if (method === "DELETE" && error.status === 404) return { status: 200 };
      return { status: error.loggedOut ? 401 : (error.status ?? 0), message: error.message };
    },
  );
}

export class Autosave {
  /** The slices changed since the last save was packed. @type {Map<string, ChangedSlice>} */
  #changed = new Map();
  /** @type {Set<string>} */
  #notes = new Set();
  /** One save's result is the next one's `before`. @type {WeakMap<object, Promise<string>>} */
  #packed = new WeakMap();
  /** @type {Promise<void> | null} */
  #packing = null;
  /** The request that the next save builds on. @type {string | null} */
  #previous = null;
  /** This scan's saves that met a conflict. They stay stored until the reader has chosen. @type {Save[]} */
  #setAside = [];
  /** The other scans that have such saves. @type {Set<string>} */
  #setAsideElsewhere = new Set();
  /** What earlier pages left and the server refuses, by what the reader is told. @type {Map<string, Save[]>} */
  #refusedEarlier = new Map();
  /** Whether a save was merged with work that this page does not show yet. */
  #behind = false;
  /** @type {Promise<void> | null} */
  #catchingUp = null;
  /** Who waits for the answer to a write. @type {Map<Save, (answer: Answer) => void>} */
  #waiting = new Map();
  #seenIsNew = false;
  #asking = false;

  /** @param {import("../viewer.js").Viewer} viewer @param {string} owner */
  constructor(viewer, owner) {
    this.viewer = viewer;
    this.unsent = new Unsent(owner);
    /** What this page offers. It is stored with each save, so work sent later says nothing of a label added since. */
    this.labels = Object.fromEntries(viewer.scan.project.layers.map(({ name, labels }) => [name, labels.map(({ value }) => value)]));
    this.outbox = new Outbox(
      { store: this.unsent, send: (save) => send(save, owner), pause: () => pause(RETRY_MS) },
      {
        answered: (save, answer) => this.#answered(save, answer),
        kept: (save, answer) => this.#kept(save, answer),
        changed: () => this.#showState(),
      },
    );
    viewer.saved = (options) => this.#saved(options);
    viewer.write = (write) => this.#write(write);
    viewer.on("changed", ({ note, slices, merged }) => merged || this.#queue(note, slices));
    viewer.on("reading", () => this.#askAboutConflict());
    viewer.on("seen", () => (this.#seenIsNew = true));
    setInterval(() => this.#sendSeen(), SEEN_EVERY_MS);
    addEventListener("focus", () => viewer.ready && this.outbox.resume([]));
    addEventListener("pagehide", () => this.#sendSeen());
    addEventListener("beforeunload", (event) => {
      if (this.#packing || this.outbox.unstored.size > 0) event.preventDefault();
    });
  }

  /** Send what earlier pages left behind, for any scan. */
  async recover() {
    const saves = await this.unsent.all().catch(() => []);
    if (saves.length === 0) return;
    await this.outbox.recover(saves);
    for (const [text, kept] of this.#refusedEarlier) offerToDiscard(text, () => Promise.all(kept.map((save) => this.unsent.remove(save))));
    for (const name of this.#setAsideElsewhere)
      toast(`Earlier edits to ${name} conflict with newer work. They are kept: open that scan to choose.`, "warning");
  }

  /** @param {string} note @param {ChangedSlice[]} slices */
  #queue(note, slices) {
    for (const slice of slices) {
      const key = `${slice.layer}:${slice.index}`;
      this.#changed.set(key, { ...slice, before: (this.#changed.get(key) ?? slice).before });
    }
    this.#notes.add(note);
    this.#packing ??= this.#packAll();
    this.#showState();
  }

  /** @param {import("../core/edit.js").Snapshot} snapshot */
  async #pack({ runs, edited }) {
    if (!this.#packed.has(runs)) this.#packed.set(runs, packSlice(runs.toVoxels()));
    return { marks: await this.#packed.get(runs), edited };
  }

  async #packAll() {
    const { reading, marks, seen } = this.viewer;
    do {
      const [changed, note] = [[...this.#changed.values()], [...this.#notes].join(", ").slice(0, 200)];
      this.#changed.clear();
      this.#notes.clear();
      const slices = [];
      for (const { layer, index, before, after } of changed)
        slices.push({ layer, index, before: await this.#pack(before), ...(await this.#pack(after)) });
      const awaited = reading.awaited_layers;
      const standing = { awaited, not_awaited: marks.layers.filter((layer) => !awaited.includes(layer)), labels: this.labels };
      await this.#add(reading.id, { note, slices, based_on: reading.head, follows: this.#previous, ...seen.toJSON(), ...standing });
    } while (this.#changed.size > 0);
    this.#packing = null;
    this.#showState();
  }

  /** @param {number} reading @param {Record<string, unknown>} body */
  #add(reading, body) {
    const { id, name } = this.viewer.scan;
    this.#previous = newId();
    return this.outbox.add({ reading, scan: { id, name }, body: { ...body, request_id: this.#previous } });
  }

  /** @param {import("../core/outbox.js").Write} write */
  #write({ body, ...request }) {
    const save = { ...request, body: { ...body, request_id: newId() } };
    return new Promise((resolve, reject) => {
      this.#waiting.set(save, (answer) => (answer.status === 200 ? resolve(answer.body) : reject(refusalOf(save, answer))));
      this.outbox.add(save);
    });
  }

  /** @param {Save} save @param {Answer} answer */
  #answered(save, answer) {
    const { viewer } = this;
    if (save.what) {
      if (this.#waiting.has(save)) this.#waiting.get(save)?.(answer);
      else if (answer.status !== 200) toast(refusalOf(save, answer).message, "error");
      this.#waiting.delete(save);
    } else if (answer.status === 409) {
      const isHere = save.scan ? save.scan.id === viewer.scan.id : viewer.readings.some(({ id }) => id === save.reading);
      if (isHere) this.#setAside.push(save);
      else this.#setAsideElsewhere.add(save.scan?.name ?? "another scan");
      this.#askAboutConflict();
    } else if (viewer.ready) {
      if (answer.body.merged) this.#behind = true;
      else viewer.reading.head = answer.body.number;
      if (this.#behind) this.#catchUp().catch(() => {}); // Saves go on being merged, and `saved` tries again.
      viewer.emit("saved");
    }
  }

  /** @param {Save} save @param {Answer} answer */
  #kept(save, { message }) {
    const what = save.what ?? `Work on ${save.scan?.name ?? "a scan"}`;
    const text = `${what} is not saved yet. ${message} It is kept in this browser, and sent again later.`;
    if (this.viewer.ready) toast(text, "error");
    else this.#refusedEarlier.set(text, [...(this.#refusedEarlier.get(text) ?? []), save]);
  }

  /** Resolves once nothing is left to send or, unless it `waits`, the server fails to answer again. */
  async #settled(waits = true) {
    const { outbox } = this;
    while (this.#packing || outbox.sending) {
      await (this.#packing ?? (waits ? outbox.settled() : outbox.nextAnswer()));
      if (!waits && !this.#packing && outbox.isHeldUp) return;
    }
  }

  #catchUp() {
    const takeIn = async () => {
      while (this.#behind) {
        await this.viewer.idle();
        await this.#settled();
        if (this.outbox.state === "refused" || this.#setAside.length > 0) return;
        const last = this.#previous;
        if (await catchUp(this.viewer, () => !this.#packing && this.#previous === last)) [this.#behind, this.#previous] = [false, null];
      }
    };
    return (this.#catchingUp ??= takeIn().finally(() => (this.#catchingUp = null)));
  }

  async #saved({ waits = false } = {}) {
    const { outbox } = this;
    if (outbox.state === "refused") outbox.resume([]);
    await this.#settled(waits);
    if (outbox.isHeldUp) {
      const cause = outbox.state === "logged-out" ? "You are logged out" : "The server cannot be reached";
      throw new Error(`${cause}, so this cannot be done yet. Your work is kept.`);
    }
    if (this.#behind) await this.#catchUp();
    if (outbox.state === "refused") throw new Error(`The latest edits are not saved. ${outbox.message}`);
    if (this.#setAside.length > 0) throw new Error("This scan has been changed elsewhere.");
    return this.viewer.reading.head;
  }

  /** Both versions are on the server by now; the reader says which to go on with. */
  async #askAboutConflict() {
    if (this.#asking || !this.viewer.ready || this.#setAside.length === 0) return;
    this.#asking = true;
    await this.viewer.idle();
    await this.#settled();
    while (this.#setAside.length > 0) {
      await attempt(async () => {
        const saves = [...this.#setAside];
        const again = await settleConflict(saves);
        this.#setAside.splice(0, saves.length);
        if (again) await this.#add(Number(saves[0].reading), again);
        for (const save of saves) await this.unsent.remove(save).catch(() => {});
        await this.#settled();
      });
      if (this.#setAside.length > 0) await pause(RETRY_MS);
    }
    location.reload();
  }

  #sendSeen() {
    const { reading, seen, editable } = this.viewer;
    if (!this.#seenIsNew || !editable || this.#packing || this.outbox.sending) return;
    this.#seenIsNew = false;
    const body = { based_on: reading.head, ...seen.toJSON(), labels: this.labels };
    api("POST", `/api/readings/${reading.id}/seen/`, body, { keepalive: true }).catch(() => (this.#seenIsNew = true));
  }

  #showState() {
    const { outbox } = this;
    const sent = this.#packing && outbox.state === "saved" ? "saving" : outbox.state;
    const state = this.#setAside.length > 0 ? "conflict" : sent;
    const element = byId("save-state");
    element.dataset.state = state;
    const isOnlyHere = outbox.unstored.size > 0 && (outbox.isHeldUp || state === "refused");
    element.textContent = isOnlyHere ? "Not sent yet; keep this tab open" : STATE_TEXTS[state];
    element.title = outbox.message;
  }
}

/** @param {Save} save @param {Answer} answer */
function refusalOf({ what }, { message }) {
  return new Error(`${what} could not be saved. ${message}`);
}
