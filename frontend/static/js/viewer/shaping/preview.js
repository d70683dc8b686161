/** An operation from its key to Enter or Esc. Its preview follows every setting, and is worked out between frames. */

import { toast } from "../../lib/actions.js";
import { byId, el, fill } from "../../lib/dom.js";
import { pause } from "../../lib/pause.js";
import { changesAny, differenceOf } from "../core/difference.js";
import { slicesFor } from "../core/shapes/operations.js";
import { regionOfLabel } from "../core/shapes/region.js";
import { penIsFree } from "../tools/painting.js";
import { gapsHere, interpolated, nameOfPlane, reshaped } from "./changes.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {import("./changes.js").Choices} Choices */
/** @typedef {import("./changes.js").Scope} Scope */

/**
 * @typedef {object} Operation
 * @property {string} id
 * @property {string} label
 * @property {string} key
 * @property {string} icon
 * @property {Scope[]} scopes The first is the default.
 * @property {"marginMm" | "smoothMm" | "largestKept" | "smallestKept" | "gapMm"} [setting] Its size.
 */

const WORK_MS = 20;

/** @param {AbortSignal} signal @returns {import("../core/shapes/region.js").Pace} */
function paceFor(signal) {
  let since = performance.now();
  return async () => {
    if (performance.now() - since > WORK_MS) {
      await pause(0);
      since = performance.now();
    }
    signal.throwIfAborted();
  };
}

/** @param {Operation} operation */
function hintFor({ scopes }) {
  const click = scopes.includes("island") ? " Click an island to act on it alone." : "";
  return `Scroll through the preview, and change it in the bar above.${click}`;
}

export class Preview {
  /** @type {import("../core/marks.js").RunSlice[]} */
  #slices = [];
  #summary = "";
  #work = new AbortController();
  /** All that the preview was worked out from, but the masks. */
  #inputs = "";
  #isFirst = true;
  /** @type {import("../types.js").Offer | null} */
  #offer = null;
  /** Puts the tool of before back in the reader's hand. */
  #giveBack = () => {};

  /**
   * @param {Viewer} viewer @param {Operation} operation @param {Scope} wanted
   * @param {() => NonNullable<Choices["cut"]>} [cut]
   */
  constructor(viewer, operation, wanted, cut) {
    this.viewer = viewer;
    this.operation = operation;
    this.cut = cut;
    this.scope = operation.scopes.includes(wanted) ? wanted : operation.scopes[0];
    this.plane = viewer.activePane.plane;
    this.point = viewer.cursor;
  }

  get isOpen() {
    return this.#offer !== null && this.viewer.offered === this.#offer;
  }

  /** Resolves once the reader has answered. */
  async run() {
    const { viewer } = this;
    const { id, label, key, icon } = this.operation;
    const before = viewer.tool;
    const tool = { id, label, key, icon, hint: hintFor(this.operation), up: this.#pick, cancel: () => this.close() };
    viewer.selectTool(tool);
    const answer = viewer.offer(label, []);
    this.#offer = viewer.offered;
    this.#giveBack = () => viewer.tool === tool && viewer.selectTool(before ?? "window");
    this.refresh();
    const accepted = await answer;
    this.close();
    this.#giveBack();
    if (!accepted || this.#slices.length === 0) return;
    viewer.count({ clicks: 1 });
    if (viewer.applySlices(label, this.#slices)) toast(this.#summary);
  }

  /** Another operation takes its place, and must find the reader's own tool in hand. */
  giveWay() {
    this.close();
    this.#giveBack();
  }

  close() {
    this.#work.abort();
    if (this.isOpen) this.#offer?.answer(false);
  }

  /** A click names the island, the slice or the gap. One beside the label gives up the island. @param {import("../types.js").At} at */
  #pick = ({ point, pane }) => {
    const { viewer } = this;
    this.point = viewer.geometry.voxelAt(point);
    this.plane = pane.plane;
    viewer.moveTo(point);
    if (this.operation.scopes.includes("island") && this.scope !== "slice") {
      const isOnLabel = this.#region().runAt(this.point) >= 0;
      if (isOnLabel || this.scope === "island") this.scope = isOnLabel ? "island" : "label";
    }
    this.refresh();
  };

  /** @param {Scope} scope */
  choose(scope) {
    this.scope = scope;
    this.point = this.viewer.cursor;
    this.refresh();
  }

  #region() {
    const { marks, pen } = this.viewer;
    return regionOfLabel(marks, pen.layer, pen.value);
  }

  #showScopes() {
    const plane = nameOfPlane(this.plane);
    const names = {
      label: "The whole label",
      island: this.operation.id === "keep-largest" ? "Keep the clicked island" : "The clicked island",
      slice: `This ${plane} slice`,
      each: "Each slice by itself",
      outlines: "Between outlines",
      gap: `Around this ${plane} slice`,
    };
    const options = this.operation.scopes.map((value) => el("option", { value, selected: value === this.scope }, names[value]));
    fill(byId("scope"), ...options);
  }

  /** @param {boolean} [masksChanged] */
  refresh(masksChanged = false) {
    if (!this.isOpen) return;
    if (this.scope === "slice") this.point = this.viewer.cursor;
    const { viewer, operation, scope, plane, point } = this;
    const { pen, settings } = viewer;
    if (viewer.progress.parts[pen.layer].finished || !penIsFree(viewer)) return this.close();
    const choices = { id: operation.id, size: operation.setting ? settings[operation.setting] : 0, scope, plane, point, cut: this.cut?.() };
    const { takesOver, insideOnly, limited, lowest, highest } = settings;
    const inputs = JSON.stringify([
      [choices.size, scope, plane.axis, point, choices.cut?.range, choices.cut?.outside],
      [pen, [...viewer.protectedIn(pen.layer)], takesOver, insideOnly, limited && [lowest, highest, viewer.sequence.number]],
    ]);
    if (inputs === this.#inputs && !masksChanged) return;
    this.#inputs = inputs;
    this.#showScopes();
    this.#work.abort();
    const { signal } = (this.#work = new AbortController());
    this.#offer?.update(`${this.#title()}: working…`, null, true);
    this.#workOut(choices, paceFor(signal)).catch((error) => {
      if (signal.aborted) return;
      this.close();
      toast(error.message, "error");
    });
  }

  #title() {
    const { layers, pen } = this.viewer;
    const label = layers.find(({ name }) => name === pen.layer)?.labels.find(({ value }) => value === pen.value);
    return `${this.operation.label} · ${label?.name}`;
  }

  /** Each setting holds only for the operations that show it. @param {import("../core/shapes/operations.js").Change} change */
  #rulesFor({ gained }) {
    const { viewer } = this;
    const { pen, settings, sequence } = viewer;
    const rules = { ...pen, locked: viewer.protectedIn(pen.layer), takesOver: settings.takesOver && this.operation.id !== "smooth" };
    if (this.operation.id !== "grow") return rules;
    if (settings.limited && sequence.voxels.slices.some((_, slice) => gained.hasSlice(slice) && !sequence.voxels.has(slice)))
      throw new Error("The limit needs slices that have not loaded. Try again in a moment, or without it.");
    return { ...rules, allows: sequence.allows, inside: settings.insideOnly ? viewer.penContainer : "" };
  }

  /** @param {Choices} choices @param {import("../core/shapes/region.js").Pace} pace */
  async #workOut(choices, pace) {
    const { viewer } = this;
    const region = this.#region();
    const { change, note } = await (choices.id === "interpolate" ? interpolated : reshaped)(viewer, region, choices, pace);
    const slices = change ? await slicesFor(viewer.marks, change, this.#rulesFor(change), pace) : [];
    await pace();
    // With no outlines to join, the reader may have corrected slices of a proposal or of an interpolation.
    const lacksOutlines = this.#isFirst && !change && choices.scope === "outlines" && choices.plane.axis === 0;
    if (lacksOutlines && gapsHere(viewer, region, choices).length > 0) return this.choose("gap");
    const changed = slices
      .map((slice) => ({ ...slice, ...differenceOf(viewer.marks.states[slice.layer][slice.index].runs, slice.runs) }))
      .filter(changesAny);
    const amounts = changed.length > 0 ? `, ${viewer.describe(changed)}.` : change ? ": nothing changes." : ".";
    this.#slices = changed;
    this.#summary = this.#title() + amounts;
    const [shown] = viewer.cursor;
    const [nearest] = changed.map(({ index }) => index).sort((a, b) => Math.abs(a - shown) - Math.abs(b - shown));
    if (this.#isFirst && nearest !== undefined) viewer.goTo(nearest);
    this.#isFirst = false;
    this.#offer?.update(`${this.#summary}\n${note}`, changed);
  }
}
