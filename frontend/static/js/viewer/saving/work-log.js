/** Runs the work clock, and gets its spans to the server even if the page closes first. */

import { api } from "../../lib/api.js";
import { byId } from "../../lib/dom.js";
import { WorkClock } from "../core/clock.js";
import { isFinalRefusal } from "../core/outbox.js";
import { newId } from "./ids.js";

const TICK_MS = 1000;
const SEND_EVERY_MS = 10_000;
const INPUTS = ["pointerdown", "pointermove", "wheel", "keydown"];

export class WorkLog {
  /** @type {WeakMap<object, string>} */
  #ids = new WeakMap();
  /** What the server had counted when the page opened. Its later figures include this page's time. @type {number | null} */
  #earlierSeconds = null;
  clock = new WorkClock((span) => this.#store(span));

  /** @param {import("../viewer.js").Viewer} viewer @param {string} owner */
  constructor(viewer, owner) {
    const { clock } = this;
    this.viewer = viewer;
    this.prefix = `contourloop-work-${owner}-`;
    for (const name of INPUTS)
      addEventListener(name, () => this.#working && clock.input(Date.now()), { capture: true, passive: true });
    viewer.on("effort", (effort) => {
      clock.count(effort, Date.now());
      clock.tick(Date.now());
    });
    viewer.on("reading", () => this.#follow());
    document.addEventListener("visibilitychange", () => {
      this.#follow();
      if (document.hidden) this.send();
    });
    addEventListener("pagehide", () => clock.stop(Date.now()));
    setInterval(() => this.#tick(), TICK_MS);
    setInterval(() => this.send(), SEND_EVERY_MS);
  }

  get #working() {
    return this.viewer.editable && !document.hidden;
  }

  /** Opening a scan, or coming back to its tab, is input too. */
  #follow() {
    if (this.#working) this.clock.input(Date.now());
    else this.clock.stop(Date.now());
    this.#tick();
  }

  #tick() {
    this.clock.tick(Date.now());
    if (this.viewer.reading.id) this.#earlierSeconds ??= this.viewer.reading.work_seconds;
    const seconds = Math.floor((this.#earlierSeconds ?? 0) + this.clock.totalMs / 1000);
    const element = byId("clock");
    element.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    element.dataset.running = String(this.clock.span !== null);
    element.hidden = !this.viewer.reading.mine;
  }

  /** @param {import("../core/clock.js").Span} span */
  #store(span) {
    const { start, end, ...effort } = span;
    const id = this.#ids.get(span) ?? newId();
    this.#ids.set(span, id);
    const body = { span_id: id, started_at: new Date(start), ended_at: new Date(end), ...effort };
    localStorage.setItem(this.prefix + id, JSON.stringify({ reading: this.viewer.reading.id, body }));
  }

  /** Send every stored span, of any scan or tab; the server counts each moment once. */
  async send() {
    for (const [key, stored] of Object.entries(localStorage)) {
      if (!key.startsWith(this.prefix)) continue;
      const { reading, body } = JSON.parse(stored);
      const failure = await api("POST", `/api/readings/${reading}/work/`, body, { keepalive: true }).catch(
        (error) => error,
      );
      if (failure?.body?.code === "archived") continue;
      if (failure && !isFinalRefusal(failure.status)) return;
      if (localStorage.getItem(key) === stored) localStorage.removeItem(key);
    }
  }
}
