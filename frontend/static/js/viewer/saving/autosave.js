/** Every edit goes to the server at once, by way of the browser's own store. */

import { attempt, toast } from "../../lib/actions.js";
import { api } from "../../lib/api.js";
import { byId } from "../../lib/dom.js";
import { pause } from "../../lib/pause.js";
import { counted } from "../../lib/wording.js";
import { Outbox } from "../core/outbox.js";
import { packSlice } from "../transfer.js";
import { ask } from "../ui/dialogs.js";
import { newId } from "./ids.js";
import { Unsent } from "./unsent.js";

/** @typedef {import("../core/outbox.js").Save} Save */
/** @typedef {import("../core/marks.js").SliceName} SliceName */

const RETRY_MS = 1500;
const SEEN_EVERY_MS = 2000;
// A request that hangs is given up and sent again; the server applies it once.
const ANSWER_WITHIN_MS = 60_000;
const STATE_TEXTS = {
  saved: "Saved",
  saving: "Saving…",
  offline: "Not sent yet; kept in this browser",
  "logged-out": "Logged out; kept in this browser",
  refused: "Not saved",
  conflict: "Conflict",
};

/** @param {Save} save @returns {Promise<import("../core/outbox.js").Answer>} */
async function send({ reading, body }) {
  const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
  return api("POST", `/api/readings/${reading}/revisions/`, body, { signal }).then(
    ({ number }) => ({ status: 201, number }),
    (error) => ({
      status: error.status ?? 0,
      number: error.status === 409 ? error.body.number : undefined,
      message: error.message,
    }),
  );
}

export class Autosave {
  /** The slices changed since the last save was packed. @type {Map<string, SliceName>} */
  #changed = new Map();
  /** @type {Set<string>} */
  #notes = new Set();
  /** @type {Promise<void> | null} */
  #packing = null;
  /** The request that the next save builds on. @type {string | null} */
  #previous = null;
  /** @type {Save[]} */
  #setAside = [];
  #seenIsNew = false;
  /** @type {(value?: unknown) => void} */
  #onRelease = () => {};

  /** @param {import("../viewer.js").Viewer} viewer @param {string} owner */
  constructor(viewer, owner) {
    this.viewer = viewer;
    this.unsent = new Unsent(owner);
    /** What this page offers. It is stored with each save, so work sent later says nothing of a label added since. */
    this.labels = Object.fromEntries(viewer.scan.project.layers.map(({ name, labels }) => [name, labels.map(({ value }) => value)]));
    this.outbox = new Outbox(
      { store: this.unsent, send, pause: () => pause(RETRY_MS) },
      { answered: (save, answer) => this.#answered(save, answer), changed: () => this.#showState() },
    );
    viewer.saved = () => this.#saved();
    viewer.on("changed", ({ note, slices }) => this.#queue(note, slices));
    viewer.on("released", () => this.#onRelease());
    viewer.on("seen", () => (this.#seenIsNew = true));
    setInterval(() => this.#sendSeen(), SEEN_EVERY_MS);
    addEventListener("pagehide", () => this.#sendSeen());
    addEventListener("beforeunload", (event) => {
      if (this.#packing || this.outbox.unstored.size > 0) event.preventDefault();
    });
  }

  /** Send what earlier pages left behind, for any scan. */
  async recover() {
    const saves = await this.unsent.all().catch(() => []);
    if (saves.length === 0) return;
    this.outbox.resume(saves);
    // A save that is refused again, as when its patient has been deleted, must not hold up the others for ever.
    for (await this.outbox.settled(); this.outbox.state === "refused"; await this.outbox.settled()) {
      toast(`An earlier edit could not be saved. ${this.outbox.message}`, "error");
      await this.outbox.skip();
    }
    const conflicts = this.#setAside.splice(0).length;
    this.#showState();
    if (conflicts === 0) return;
    toast(
      `${counted(conflicts, "earlier edit")} met newer work on the same scan. Its History has both versions.`,
      "warning",
    );
  }

  /** @param {string} note @param {SliceName[]} slices */
  #queue(note, slices) {
    for (const slice of slices) this.#changed.set(`${slice.layer}:${slice.index}`, slice);
    this.#notes.add(note);
    this.#packing ??= this.#packAll();
    this.#showState();
  }

  async #packAll() {
    const { viewer } = this;
    while (this.#changed.size > 0) {
      const [names, note] = [[...this.#changed.values()], [...this.#notes].join(", ")];
      this.#changed.clear();
      this.#notes.clear();
      const slices = [];
      for (const { layer, index } of names) {
        // Half a stroke is not saved, since the reader may yet drop it.
        while (viewer.edit) await new Promise((resolve) => (this.#onRelease = resolve));
        const edited = viewer.marks.isEdited(layer, index);
        slices.push({ layer, index, edited, marks: await packSlice(viewer.marks.slice(layer, index)) });
      }
      await this.#add({ note: note.slice(0, 200), slices, based_on: viewer.reading.head, follows: this.#previous });
    }
    this.#packing = null;
    this.#showState();
  }

  /** @param {Record<string, unknown>} fields */
  #add(fields) {
    this.#previous = newId();
    const body = { ...fields, ...this.viewer.seen.toJSON(), labels: this.labels, request_id: this.#previous };
    return this.outbox.add({ reading: this.viewer.reading.id, body });
  }

  /** @param {Save} save @param {import("../core/outbox.js").Answer} answer */
  #answered(save, { status, number = 0 }) {
    const { reading, ready } = this.viewer;
    if (status === 409) {
      if (this.#setAside.push(save) === 1 && ready) attempt(() => this.#resolveConflict());
      return;
    }
    if (!ready) return;
    reading.head = number;
    this.viewer.emit("saved");
  }

  async #settled() {
    while (this.#packing || this.outbox.sending) await (this.#packing ?? this.outbox.settled());
  }

  async #saved() {
    await this.#settled();
    if (this.outbox.state === "refused") throw new Error(`The latest edits are not saved. ${this.outbox.message}`);
    if (this.#setAside.length > 0) throw new Error("This scan has been changed in another tab.");
    return this.viewer.reading.head;
  }

  /** Both versions are on the server by now; the reader says which to go on with. */
  async #resolveConflict() {
    let choice = "";
    while (!(choice = await ask("conflict-dialog")));
    await this.#settled();
    if (choice === "mine") {
      const kept = this.#setAside.flatMap(({ body }) => body.slices);
      const layers = [...new Set(kept.map(({ layer }) => layer))];
      const { head } = await api("POST", `/api/readings/${this.viewer.reading.id}/reopen/`, { layers });
      const slices = kept.map((slice) => [`${slice.layer}:${slice.index}`, slice]);
      await this.#add({
        note: "Kept after a conflict",
        slices: [...new Map(/** @type {[string, unknown][]} */ (slices)).values()],
        based_on: head,
      });
      await this.#settled();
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
    const atRisk = outbox.unstored.size > 0 && ["offline", "logged-out"].includes(state);
    const element = byId("save-state");
    element.dataset.state = state;
    element.textContent = atRisk ? "Not sent yet; keep this tab open" : STATE_TEXTS[state];
    element.title = outbox.message;
    byId("log-in-again").hidden = state !== "logged-out";
    if (state === "refused" && this.viewer.ready) toast(`The server refused the last edit. ${outbox.message}`, "error");
  }
}
