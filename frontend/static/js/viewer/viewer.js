/**
 * The scene, with a reading to edit. Tools, panels and other apps' modules work through this class.
 *
 * Events: "editing" (masks are about to change), "changed" (masks), "saved", "moved", "pen", "settings", "tool", "commands", "reading", "seen", "effort",
 * "sequence", "arranged", "offer", "late", "strip", "drawn", "layers" (where they stand, or which are chosen) and "adopted" (an inherited layer's
 * first change).
 */

import { toast } from "../lib/actions.js";
import { byId, el } from "../lib/dom.js";
import { counted } from "../lib/wording.js";
import { describe } from "./core/difference.js";
import { Edit } from "./core/edit.js";
import { containerOf, inkFor, relabelSlice } from "./core/pen.js";
import { Progress } from "./core/progress.js";
import { Seen, encloses, showsWhole } from "./core/seen.js";
import { UndoHistory } from "./core/undo.js";
import { Preferences } from "./preferences.js";
import { Scene } from "./scene.js";
import { listed } from "./wording.js";

/** @typedef {import("./core/difference.js").AnySlice} AnySlice */
/** @typedef {import("./types.js").Tool} Tool */

export class Viewer extends Scene {
  history = new UndoHistory();
  /** @type {Map<string, import("./types.js").Command>} */
  commands = new Map();
  /** @type {Tool[]} */
  tools = [];
  /** @type {Tool | null} */
  tool = null;
  /** The preview that waits for Enter or Esc. @type {import("./types.js").Offer | null} */
  offered = null;
  /** How many slices a proposal that came late is on offer for. */
  lateSlices = 0;
  /** Whether all the reading's masks are here. */
  ready = false;
  /** Until the server has answered. @type {import("./types.js").Reading} */
  reading = {
    ...{ id: 0, head: 0, status: "open", mine: false, reader: null, source: "", edited_at: null, ai_layers: [] },
    ...{ seen: [], to_revisit: [], proposal_pending: false, awaited_layers: [], cautions: [], work_seconds: 0 },
    ...{ layers: [], layers_revision: 0, scan_status: "" },
  };
  seen = new Seen(this.reading, this.marks.layers);
  progress = new Progress(this.layers, this.marks, this.scan.asked_slices);
  /** What the server is being asked, if nothing may be edited until it answers. */
  waitingFor = "";
  /**
   * Resolves with the head once every edit is on the server. Unless it `waits`, it fails while the server is away.
   * Autosave takes this over, and `write`.
   * @type {(options?: {waits?: boolean}) => Promise<number>}
   */
  saved = async () => this.reading.head;
  /**
   * Cancels the last gesture whose answer is still awaited, and says whether it did. AI help takes this over, and `answered`.
   * @type {(onlyIfLatest: boolean) => boolean}
   */
  cancelAwaited = () => false;
  /** Resolves once no gesture's answer is awaited. */
  answered = async () => {};
  /** Whether the reader still wants to finish, given what others have done meanwhile. The review panel takes this over. */
  mayFinish = async () => true;
  /**
   * Keep a write in this browser until the server has it. Resolves with the answer, however long that takes.
   * @type {(write: import("./core/outbox.js").Write) => Promise<any>}
   */
  write = async () => null;

  /** @param {import("./types.js").Start} start */
  constructor(start) {
    const { scan, slice, readings, is_reviewer: isReviewer, layers_revision: layersRevision } = start;
    super(scan, slice);
    this.preferences = new Preferences(start);
    this.readings = readings;
    this.isReviewer = isReviewer;
    this.layersRevision = layersRevision;
    this.locked = this.byLayer(() => new Set(/** @type {number[]} */ ([])));
    this.addOverlay((context, pane) => this.tool?.draw?.(context, pane));
    this.on("drawn", (pane) => pane.plane.axis === 0 && this.#noteSeen());
  }

  /** Why the masks cannot be changed, if so. */
  get readOnlyReason() {
    if (!this.ready) return "The masks are still loading.";
    if (this.scan.project.archived) return "This project is archived.";
    if (this.scan.exclusion_reason) return "This scan is excluded.";
    if (!this.reading.mine) return "This reading is not yours, so it is shown read-only.";
    return this.reading.status === "open" ? "" : "This reading is finished. Reopen it to change it.";
  }

  get editable() {
    return !this.readOnlyReason;
  }

  /** Whether it is editable, or could be reopened. */
  get isOwn() {
    return this.ready && this.reading.mine && !this.scan.project.archived && !this.scan.exclusion_reason;
  }

  /** The layers by which a slice shows as confirmed: those at work, or else those that the worklist counts. */
  get watched() {
    const { confirming } = this.progress;
    return this.editable && confirming.length > 0 ? confirming : this.progress.counted(this.reading.status === "open");
  }

  /** The reading that holds a layer's ground truth, if one does that the user may see. @param {string} layer */
  truthOf(layer) {
    const { id, is_truth: isTruth } = this.progress.parts[layer];
    if (isTruth) return this.reading;
    const others = this.readings.filter((other) => other.id !== this.reading.id);
    return others.find(({ layers }) => layers.some((part) => part.id === id && part.is_truth));
  }

  /** The layers that this reading finished, and of which another is the ground truth now. */
  get superseded() {
    const { project } = this.scan;
    const scanFinished = this.reading.scan_status === "finished";
    if (!scanFinished && (project.needs_review || project.readers_per_scan > 1)) return []; // A decision is awaited.
    return this.layers.filter(({ name, main }) => {
      const { finished, is_truth: isTruth } = this.progress.parts[name];
      return finished && !isTruth && (this.truthOf(name) || (main && scanFinished));
    });
  }

  get busy() {
    return Boolean(this.edit ?? this.offered);
  }

  /** Resolves once no stroke is being drawn and no preview waits. */
  async idle() {
    while (this.busy) await new Promise(requestAnimationFrame);
  }

  /** Says why not, if not. @param {{layer: string}[]} [targets] What is to be changed, if that is known. */
  mayEdit(targets = []) {
    const finished = targets.find(({ layer }) => this.progress.parts[layer].finished);
    const reason =
      (this.offered && "Answer the preview first: Enter accepts it and Esc rejects it.") ||
      this.waitingFor ||
      this.readOnlyReason ||
      (finished && `The layer ${listed([finished.layer])} is finished. Reopen it under Layers to change it.`);
    if (reason) toast(reason);
    else this.emit("editing");
    return !reason;
  }

  /** Whether a proposal may go into a slice. @param {string} layer @param {number} index */
  takesProposal(layer, index) {
    if (!this.marks.isUntouched(layer, index)) return false;
    const { finished, inherited } = this.progress.parts[layer];
    return inherited ? this.progress.confirming.includes(layer) : !finished;
  }

  /** Whether a slice is empty only for want of its proposal, and so cannot be confirmed. @param {string} layer @param {number} index */
  awaitsProposal(layer, index) {
    return this.reading.awaited_layers.includes(layer) && this.marks.isUntouched(layer, index) && this.marks.counts(layer, index).size === 0;
  }

  /** @param {string} layer */
  #isVeiled(layer) {
    return [...this.hidden[layer]].some((value) => this.marks.counts(layer, this.cursor[0]).has(value));
  }

  /**
   * The part of the current slice that is on screen with its own image and all the masks of these layers, if any.
   * @param {string[]} layers
   */
  boxOnScreen(layers) {
    const { masksShown, slabMm } = this.settings;
    const drawn = this.ready && this.panes[0].visible && this.sliceHasArrived && !document.hidden;
    const veiled = layers.some((layer) => this.#isVeiled(layer));
    return drawn && masksShown && !veiled && !slabMm ? this.panes[0].shownBox() : null;
  }

  #noteSeen() {
    const [slice] = this.cursor;
    const unseen = this.marks.layers.filter((layer) => !this.seen.has(slice, [layer]) && !this.#isVeiled(layer));
    const box = unseen.length > 0 && this.boxOnScreen(unseen);
    if (!box) return;
    const whole = unseen.filter((layer) => showsWhole(box, this.marks, layer, slice));
    const hidden = this.marks.layers.filter((layer) => this.#isVeiled(layer));
    if (this.seen.add(slice, whole, hidden)) this.emit("seen");
  }

  /** Put the pen in a layer that is being confirmed, a main one if there is any, unless it is in such a one. */
  chooseLayerAtWork() {
    const atWork = this.layers.filter(({ name }) => this.progress.confirming.includes(name));
    const main = atWork.filter((layer) => layer.main);
    const best = main.length > 0 ? main : atWork;
    if (best.length > 0 && !best.some(({ name }) => name === this.pen.layer)) this.choose(best[0].name, best[0].labels[0].value);
  }

  /** The layer that the active label lies inside, or "". */
  get penContainer() {
    const layer = this.layers.find(({ name }) => name === this.pen.layer);
    return layer ? containerOf(layer, layer.labels.find(({ value }) => value === this.pen.value) ?? {}) : "";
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
    const { insideOnly } = this.settings;
    return inkFor(edit, {
      layer,
      value: erasing ? 0 : value,
      locked: this.protectedIn(layer),
      allows: this.sequence.allows,
      inside: insideOnly && !erasing ? this.penContainer : "",
    });
  }

  /** Start a stroke, which lasts until `commit` or `discard`. @param {string} note */
  begin(note) {
    this.edit = new Edit(this.marks, note, true, this.seen);
    return this.edit;
  }

  commit() {
    const { edit } = this;
    this.edit = null;
    if (edit) this.#record(edit);
    this.redraw();
  }

  discard() {
    this.edit?.flip();
    this.edit = null;
    this.redraw();
  }

  /**
   * Make one undo step, and return the number of slices that it changed.
   * @param {string} note @param {(edit: Edit) => void} change @param {boolean} [byReader]
   */
  perform(note, change, byReader = true) {
    // Edits must not interleave, so a stroke is split around an answer from the server that comes in its middle.
    const stroke = this.edit;
    if (stroke) this.commit();
    const edit = new Edit(this.marks, note, byReader, this.seen);
    change(edit);
    const kept = this.#record(edit);
    if (stroke) this.begin(stroke.note);
    return kept ? new Set(edit.slices.map(({ index }) => index)).size : 0;
  }

  /** Returns whether it changed anything. Whatever touches a finished layer is taken back. @param {Edit} edit */
  #record(edit) {
    if (edit.slices.length === 0) return false;
    edit.close();
    if (edit.slices.some(({ layer }) => this.progress.parts[layer].finished) && !this.mayEdit(edit.slices)) {
      edit.flip();
      return false;
    }
    this.history.add(edit);
    // A proposal may change any part of the slice, also one that is zoomed out of view or whose masks are off.
    this.#announce(edit, edit.note, (change) => change.offScreen || (change.relabelled && !edit.byReader));
    return true;
  }

  /** @param {"undo" | "redo"} direction */
  step(direction) {
    if (direction === "undo" && !this.edit && this.cancelAwaited(true)) return;
    const edit = this.history[direction === "undo" ? "done" : "undone"].at(-1);
    if (this.edit || !edit || !this.mayEdit(edit.slices)) return;
    this.history[direction]();
    const indices = edit.slices.map(({ index }) => index);
    if (!indices.includes(this.cursor[0])) this.goTo(indices[indices.length >> 1]);
    this.#announce(edit, `${direction === "undo" ? "Undo" : "Redo"}: ${edit.note}`, (change) => change.relabelled);
  }

  /** Undo the latest step, without going to it or offering to redo it. */
  withdrawLatest() {
    const edit = this.history.undo();
    this.history.undone.pop();
    if (edit) this.#announce(edit, `Undo: ${edit.note}`, (change) => change.relabelled);
  }

  /** @param {Edit} edit @param {string} note @param {(change: Edit["slices"][0]) => boolean} needsLook */
  #announce(edit, note, needsLook) {
    for (const { layer, index } of edit.slices.filter(needsLook)) this.seen.whole[layer].delete(index);
    for (const { layer } of edit.slices) {
      if (!this.progress.parts[layer].inherited) continue;
      this.progress.parts[layer].inherited = false;
      this.emit("adopted", layer);
    }
    this.redraw();
    this.emit("changed", { note, slices: edit.changedSlices() });
  }

  /**
   * Give slices new labels as one undo step. A proposal (`edited` false) changes only untouched slices.
   * @param {string} note @param {AnySlice[]} slices @param {{edited?: boolean}} [options]
   */
  applySlices(note, slices, { edited = true } = {}) {
    if (!this.editable) return 0;
    const allowed = slices.filter(({ layer, index }) => edited || this.takesProposal(layer, index));
    /** @param {AnySlice} slice */
    const shown = ({ layer, index }) => (index === this.cursor[0] ? this.boxOnScreen([layer]) : null);
    /** @param {Edit} edit */
    const apply = (edit) => {
      for (const slice of allowed) relabelSlice(edit, slice, this.protectedIn(slice.layer), shown(slice));
    };
    return this.perform(note, apply, edited);
  }

  /**
   * Confirm a box of one layer, if it is on screen.
   * @param {string} layer @param {number} slice @param {import("./core/seen.js").Box} box
   */
  confirmBox(layer, slice, box) {
    this.drawNow();
    const shown = this.editable && slice === this.cursor[0] && this.boxOnScreen([layer]);
    if (!shown || !encloses(shown, box) || this.awaitsProposal(layer, slice)) return false;
    this.perform("Confirm region", (edit) => edit.confirm(layer, slice, box, true));
    return true;
  }

  /**
   * Preview slices until the reader accepts or rejects them.
   * @param {string} text @param {AnySlice[]} slices @returns {Promise<boolean>}
   */
  offer(text, slices) {
    this.offered?.answer(false);
    return new Promise((resolve) => {
      let [isWorking, acceptedEarly] = [false, false];
      /** @param {boolean} accepted */
      const answer = (accepted) => {
        acceptedEarly = accepted && isWorking;
        if (acceptedEarly) return;
        this.offered = null;
        this.compare(null);
        this.emit("offer");
        resolve(accepted);
      };
      /** @type {import("./types.js").Offer["update"]} */
      const update = (words, shown, working = false) => {
        if (this.offered !== offer) return;
        [offer.text, isWorking] = [words, working];
        if (shown) this.compare(shown);
        this.emit("offer");
        if (acceptedEarly) answer(true);
      };
      const offer = { text, answer, update };
      this.offered = offer;
      update(text, slices);
    });
  }

  /** "3 slices: 12 ml added, 0.4 ml removed". @param {({index: number} & import("./core/difference.js").Difference)[]} slices */
  describe(slices) {
    const { measured } = this.scan;
    const total = (/** @type {"added" | "removed" | "relabelled"} */ kind) =>
      slices.reduce((sum, slice) => sum + slice[kind] * (measured ? this.geometry.voxelMl(slice.index) : 1), 0);
    const amounts = { added: total("added"), removed: total("removed"), relabelled: total("relabelled") };
    return `${counted(slices.length, "slice")}: ${describe(amounts, measured ? "ml" : "pixels")}`;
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

  /** @param {string | Tool} wanted One of the toolbar by its id, or a tool that serves one command. */
  selectTool(wanted) {
    this.tool?.complete?.();
    this.tool?.cancel?.();
    this.tool = typeof wanted === "string" ? (this.tools.find(({ id }) => id === wanted) ?? null) : wanted;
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
