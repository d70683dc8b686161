/**
 * The scene, with a reading to edit. Tools, panels and other apps' modules work through this class.
 *
 * Events: "changed" (masks), "saved", "moved", "pen", "settings", "tool", "commands", "reading", "seen", "effort",
 * "offer", "late", "strip" and "drawn".
 */

import { toast } from "../lib/actions.js";
import { byId, el } from "../lib/dom.js";
import { Edit } from "./core/edit.js";
import { belongsInLungs, inkFor, relabelSlice } from "./core/pen.js";
import { Seen, encloses, showsWhole } from "./core/seen.js";
import { UndoHistory } from "./core/undo.js";
import { Scene } from "./scene.js";

/** @typedef {import("./core/marks.js").MaskSlice} MaskSlice */
/** @typedef {import("./types.js").Tool} Tool */

export class Viewer extends Scene {
  history = new UndoHistory();
  /** @type {Map<string, import("./types.js").Command>} */
  commands = new Map();
  /** @type {Tool[]} */
  tools = [];
  /** @type {Tool | null} */
  tool = null;
  /** The preview that waits for Enter or Esc. @type {{text: string, answer(accepted: boolean): void} | null} */
  offered = null;
  /** How many slices a proposal that came late is on offer for. */
  lateSlices = 0;
  /** Whether all the reading's masks are here. */
  ready = false;
  /** Until the server has answered. @type {import("./types.js").Reading} */
  reading = {
    ...{ id: 0, head: 0, status: "open", mine: false, reader: null, source: "", edited_at: null, ai_layers: [] },
    ...{ seen: [], to_revisit: [], proposal_pending: false, cautions: [], work_seconds: 0 },
  };
  seen = new Seen(this.reading);
  /** Resolves with the head once every edit is on the server. Autosave takes this over. */
  saved = async () => this.reading.head;

  /** @param {import("./types.js").Start} start */
  constructor({ scan, slice, readings, is_reviewer: isReviewer }) {
    super(scan, slice);
    this.readings = readings;
    this.isReviewer = isReviewer;
    this.locked = this.byLayer(() => new Set(/** @type {number[]} */ ([])));
    this.addOverlay((context, pane) => this.tool?.draw?.(context, pane));
    this.on("drawn", (pane) => pane.plane.axis === 0 && this.#noteSeen());
  }

  /** Why the masks cannot be changed, if so. */
  get readOnlyReason() {
    if (!this.ready) return "The masks are still loading.";
    if (this.scan.exclusion_reason) return "This scan is excluded.";
    if (!this.reading.mine) return "This reading is not yours, so it is shown read-only.";
    return this.reading.status === "open" ? "" : "This reading is finished. Reopen it to change it.";
  }

  get editable() {
    return !this.readOnlyReason;
  }

  get busy() {
    return Boolean(this.edit ?? this.offered);
  }

  /** Resolves once no stroke is being drawn and no preview waits. */
  async idle() {
    while (this.busy) await new Promise(requestAnimationFrame);
  }

  /** Says why not, if not. */
  mayEdit() {
    const reason = this.offered
      ? "Answer the preview first: Enter accepts it and Esc rejects it."
      : this.readOnlyReason;
    if (reason) toast(reason);
    return !reason;
  }

  /** The part of the current slice that is on screen with its own image and all its masks, if any. */
  boxOnScreen() {
    const [slice] = this.cursor;
    const { masksShown, slabMm } = this.settings;
    const veiled = this.marks.layers.some((layer) =>
      [...this.hidden[layer]].some((value) => this.marks.counts(layer, slice).has(value)),
    );
    const drawn = this.ready && this.panes[0].visible && this.voxels.has(slice) && !document.hidden;
    return drawn && masksShown && !veiled && !slabMm ? this.panes[0].shownBox() : null;
  }

  #noteSeen() {
    const [slice] = this.cursor;
    const box = this.seen.whole.has(slice) ? null : this.boxOnScreen();
    if (box && this.seen.add(slice, showsWhole(box, this.marks, slice))) this.emit("seen");
  }

  /** Labels that no tool may change: the locked ones, and those the reader cannot see. @param {string} layer */
  protectedIn(layer) {
    return new Set([...this.locked[layer], ...this.hidden[layer]]);
  }

  /**
   * Writes the active label, or erases its layer, by the reader's settings.
   * @param {Edit} edit @param {boolean} erasing
   */
  ink(edit, erasing) {
    const { layer, value } = this.pen;
    const { huLimited, huMin, huMax, insideLungs } = this.settings;
    const label = this.layers.find(({ name }) => name === layer)?.labels.find((each) => each.value === value) ?? {};
    return inkFor(edit, {
      layer,
      value: erasing ? 0 : value,
      locked: this.protectedIn(layer),
      limits: huLimited && this.scan.calibrated ? { hu: this.voxels.slice, min: huMin, max: huMax } : null,
      insideLungs: insideLungs && !erasing && belongsInLungs(layer, label, this.marks.layers),
    });
  }

  /** Start a stroke, which lasts until `commit` or `discard`. @param {string} note */
  begin(note) {
    this.edit = new Edit(this.marks, note);
    return this.edit;
  }

  commit() {
    const { edit } = this;
    this.edit = null;
    if (edit) this.#record(edit);
    this.redraw();
    this.emit("released");
  }

  discard() {
    this.edit?.flip();
    this.edit = null;
    this.redraw();
    this.emit("released");
  }

  /**
   * Make one undo step, and return the number of slices that it changed.
   * @param {string} note @param {(edit: Edit) => void} change @param {boolean} [byReader]
   */
  perform(note, change, byReader = true) {
    // Edits must not interleave, so a stroke is split around an answer from the server that comes in its middle.
    const stroke = this.edit;
    if (stroke) this.commit();
    const edit = new Edit(this.marks, note, byReader);
    change(edit);
    this.#record(edit);
    if (stroke) this.begin(stroke.note);
    return new Set(edit.slices.map(({ index }) => index)).size;
  }

  /** @param {Edit} edit */
  #record(edit) {
    if (edit.slices.length === 0) return;
    edit.close();
    this.history.add(edit);
    this.#announce(edit, edit.note, (change) => change.offScreen);
  }

  /** @param {"undo" | "redo"} direction */
  step(direction) {
    const edit = this.edit ? undefined : this.history[direction]();
    if (!edit) return;
    const indices = edit.slices.map(({ index }) => index);
    if (!indices.includes(this.cursor[0])) this.goTo(indices[indices.length >> 1]);
    this.#announce(edit, `${direction === "undo" ? "Undo" : "Redo"}: ${edit.note}`, (change) => change.relabelled);
  }

  /** @param {Edit} edit @param {string} note @param {(change: Edit["slices"][0]) => boolean} needsLook */
  #announce(edit, note, needsLook) {
    for (const change of edit.slices.filter(needsLook)) this.seen.whole.delete(change.index);
    this.redraw();
    this.emit("changed", { note, slices: edit.slices.map(({ layer, index }) => ({ layer, index })) });
  }

  /**
   * Give slices new labels as one undo step. A proposal (`edited` false) changes only untouched slices.
   * @param {string} note @param {MaskSlice[]} slices @param {{edited?: boolean}} [options]
   */
  applySlices(note, slices, { edited = true } = {}) {
    if (!this.editable) return 0;
    const allowed = slices.filter(({ layer, index }) => edited || this.marks.isUntouched(layer, index));
    const shown = this.panes[0].visible ? this.cursor[0] : -1;
    /** @param {Edit} edit */
    const apply = (edit) => {
      for (const slice of allowed) relabelSlice(edit, slice, this.protectedIn(slice.layer), slice.index === shown);
    };
    return this.perform(note, apply, edited);
  }

  /**
   * Confirm a box of one layer, if it is on screen.
   * @param {string} layer @param {number} slice @param {import("./core/seen.js").Box} box
   */
  confirmBox(layer, slice, box) {
    this.drawNow();
    const shown = this.editable && slice === this.cursor[0] && this.boxOnScreen();
    if (!shown || !encloses(shown, box)) return false;
    this.perform("Confirm region", (edit) => edit.confirm(layer, slice, box, true));
    return true;
  }

  /**
   * Preview slices until the reader accepts or rejects them.
   * @param {string} text @param {MaskSlice[]} slices @returns {Promise<boolean>}
   */
  offer(text, slices) {
    this.offered?.answer(false);
    return new Promise((resolve) => {
      /** @param {boolean} accepted */
      const answer = (accepted) => {
        this.offered = null;
        this.compare(null);
        this.emit("offer");
        resolve(accepted);
      };
      this.offered = { text, answer };
      this.compare(slices);
      this.emit("offer");
    });
  }

  /** @param {import("./core/clock.js").Effort} effort */
  count(effort) {
    this.emit("effort", effort);
  }

  /** @param {import("./types.js").Command} command */
  addCommand(command) {
    this.commands.set(command.id, command);
    this.emit("commands");
  }

  /** @param {Tool} tool */
  addTool(tool) {
    const { id, label, key, icon, edits } = tool;
    this.tools.push(tool);
    this.addCommand({ id, label, key, icon, edits, group: "Tools", run: () => this.selectTool(id) });
  }

  /** @param {string} id */
  selectTool(id) {
    this.tool?.cancel?.();
    this.tool = this.tools.find((tool) => tool.id === id) ?? null;
    this.emit("tool");
    this.redraw();
  }

  /**
   * Add a folding section to the sidebar, and return its body.
   * @param {{id: string, title: string, open?: boolean}} panel
   */
  addPanel({ id, title, open = true }) {
    const body = el("div", { className: "panel-body" });
    byId("panels").append(el("details", { id, className: "panel", open }, el("summary", {}, title), body));
    return body;
  }
}
