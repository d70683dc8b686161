/** The findings panel: one question at a time about a lesion or structure, with the other answers inferred. */

import { attempt, onClick } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { onChosen } from "../lib/choosing.js";
import { byId, el, fill } from "../lib/dom.js";
import { activeAmong, getForEach } from "./layers.js";
import { percent } from "./wording.js";

/** @typedef {{name: string, title: string, question: string, states: string[]}} Concept */
/**
 * @typedef {object} Finding
 * @property {number} id
 * @property {string} layer
 * @property {number} slice_index
 * @property {number} row
 * @property {number} column
 * @property {Record<string, string>} answered
 * @property {Record<string, {state: string, probability: number}>} inferred
 * @property {string} question
 */

const ICON = "M4 4h8l8 8-8 8-8-8zM8.5 8.5v.01";

/** @param {Finding} finding @returns {[number, number, number]} */
const pointOf = ({ slice_index: slice, row, column }) => [slice, row, column];

export class Findings {
  /** @param {import("../viewer/viewer.js").Viewer} viewer @param {string[]} layers */
  constructor(viewer, layers) {
    this.viewer = viewer;
    this.layers = layers;
    this.noun = viewer.layers.every(({ name, recipe }) => !layers.includes(name) || recipe === "lung_lesions") ? "lesion" : "structure";
    this.url = `/api/readings/${viewer.reading.id}/findings/`;
    /** By layer. @type {Map<string, Concept[]>} */
    this.concepts = new Map();
    /** @type {Finding[]} */
    this.findings = [];
    /** @type {Finding | undefined} */
    this.current = undefined;
    /** How many answers about each the server has not replied to. @type {WeakMap<Finding, number>} */
    this.unanswered = new WeakMap();
    this.body = el("div", { className: "guidance" });
    viewer.addPanel({ id: "findings", title: "Findings", open: false }).append(this.body);
    viewer.addOverlay((context, pane) => this.draw(context, pane));
    viewer.on("reading", () => this.render());
    const tool = { id: "finding", label: `Describe a ${this.noun}`, key: "q", icon: ICON, hint: `Click inside ${this.target} to describe it.` };
    viewer.addTool({ ...tool, edits: true, acquiredOnly: true, up: ({ point }) => attempt(() => this.describe(point)) });
  }

  get target() {
    return `a ${this.noun}${this.layers.length > 1 ? " of the active layer" : ""}`;
  }

  async load() {
    const found = await getForEach(this.url, this.layers);
    this.concepts = new Map(found.map(({ concepts }, index) => [this.layers[index], concepts]));
    this.findings = found.flatMap(({ findings }) => findings).sort((a, b) => a.id - b.id);
    this.current = this.findings.find(({ id }) => id === this.current?.id);
    this.render();
  }

  /** @param {import("../viewer/types.js").Point} point */
  async describe(point) {
    const [slice, row, column] = this.viewer.geometry.voxelAt(point);
    const layer = activeAmong(this.viewer, this.layers);
    byId("findings", HTMLDetailsElement).open = true;
    fill(this.body, el("p", { className: "muted" }, `Looking at the ${this.noun}…`));
    try {
      await this.viewer.saved();
      this.take(await api("POST", this.url, { layer, slice_index: slice, row, column }));
    } finally {
      this.render();
      byId("findings").scrollIntoView({ block: "nearest" });
    }
  }

  /** @param {Finding} finding */
  take(finding) {
    this.findings = [...this.findings.filter(({ id }) => id !== finding.id), finding].sort((a, b) => a.id - b.id);
    this.current = finding;
  }

  /** It shows at once, and is kept until the server has it. @param {Finding} finding @param {string} concept @param {string | null} state */
  async answer(finding, concept, state) {
    if (state) finding.answered[concept] = state;
    else delete finding.answered[concept];
    this.unanswered.set(finding, (this.unanswered.get(finding) ?? 0) + 1);
    this.render();
    const body = { answers: { [concept]: state } };
    const stored = await this.write({ method: "PATCH", url: `${this.url}${finding.id}/`, body, what: "An answer about a finding" });
    const left = (this.unanswered.get(finding) ?? 1) - 1;
    this.unanswered.set(finding, left);
    if (left > 0) return;
    Object.assign(finding, stored);
    this.render();
  }

  /** @param {Finding} finding */
  async remove(finding) {
    this.findings = this.findings.filter((each) => each !== finding);
    this.current = undefined;
    this.render();
    await this.write({ method: "DELETE", url: `${this.url}${finding.id}/`, what: "Removing a finding" });
  }

  /** What the server refuses must not go on showing. @param {import("../viewer/core/outbox.js").Write} write */
  write(write) {
    return this.viewer.write(write).catch(async (error) => {
      await this.load();
      throw error;
    });
  }

  render() {
    const { current, viewer } = this;
    const hint = viewer.editable ? ["Press ", el("kbd", {}, "Q"), ` and click inside ${this.target} to describe it.`] : [`No ${this.noun} is described.`];
    const list = el("div", { className: "choices" }, ...this.findings.map((finding, index) => this.chip(finding, index)));
    const focused = this.body.querySelector("select:focus")?.getAttribute("name");
    fill(this.body, this.findings.length ? list : el("p", { className: "muted" }, ...hint), ...(current ? this.details(current) : []));
    [...this.body.querySelectorAll("select")].find(({ name }) => name === focused)?.focus();
    viewer.redraw();
  }

  /** @param {Finding} finding @param {number} index */
  chip(finding, index) {
    const onclick = () => {
      this.current = finding;
      this.viewer.jumpTo(pointOf(finding));
      this.render();
    };
    const ariaPressed = String(finding === this.current);
    const layer = this.layers.length > 1 ? `, ${finding.layer}` : "";
    return el("button", { type: "button", className: "small", ariaPressed, onclick }, `F${index + 1}${layer}, slice ${finding.slice_index + 1}`);
  }

  /** @param {Finding} finding */
  details(finding) {
    const { editable } = this.viewer;
    const concepts = this.concepts.get(finding.layer) ?? [];
    const former = Object.entries(finding.answered).filter(([name]) => !concepts.some((concept) => concept.name === name));
    const asked = concepts.find(({ name }) => name === finding.question);
    const remove = onClick(el("button", { type: "button", className: "small quiet" }, "Remove this finding"), () => this.remove(finding));
    const waiting = this.unanswered.get(finding) && el("p", { className: "muted" }, "The next question comes from the server. Meanwhile, you can answer below.");
    return [
      editable && (waiting || (asked ? this.question(finding, asked) : el("p", { id: "finding-done", className: "done" }, "Nothing more to ask."))),
      el("div", { className: "answers" }, ...concepts.map((concept) => this.line(finding, concept))),
      former.length > 0 && el("small", { className: "muted" }, `No longer asked: ${former.map(([name, state]) => `${name.replaceAll("_", " ")}, ${state}`).join("; ")}.`),
      Object.keys(finding.inferred).length > 0 && el("small", { className: "muted" }, "Values in italics are inferred, not yours. Choose one to answer it."),
      editable && remove,
    ];
  }

  /** @param {Finding} finding @param {Concept} concept */
  question(finding, { name, title, question, states }) {
    const choices = states.map((state) => onClick(el("button", { type: "button", className: "small" }, state), () => this.answer(finding, name, state)));
    return el("div", { id: "finding-question", className: "question", role: "status" }, el("strong", {}, question || title), el("div", { className: "choices" }, ...choices));
  }

  /** @param {Finding} finding @param {Concept} concept */
  line(finding, { name, title, states }) {
    const [answered, inferred] = [finding.answered[name], finding.inferred[name]];
    const unanswered = answered ? "(take back)" : inferred ? `${inferred.state}, ${percent(inferred.probability)}` : "–";
    const options = [new Option(unanswered, ""), ...states.map((state) => new Option(state, state, false, state === answered))];
    const select = el("select", { name, className: answered ? "" : "inferred", disabled: !this.viewer.editable });
    select.append(...options);
    onChosen(select, (state) => this.answer(finding, name, state || null));
    return el("label", {}, title, select);
  }

  /** @param {CanvasRenderingContext2D} context @param {import("../viewer/pane.js").Pane} pane */
  draw(context, pane) {
    Object.assign(context, { font: "600 12px system-ui", textAlign: "center", textBaseline: "middle", lineWidth: 3, strokeStyle: "#000" });
    this.findings.forEach((finding, index) => {
      if (!pane.shows(pointOf(finding))) return;
      const [x, y] = pane.toScreen(pointOf(finding));
      context.fillStyle = finding === this.current ? "#fff" : "#b8c2ce";
      context.strokeText(`F${index + 1}`, x, y);
      context.fillText(`F${index + 1}`, x, y);
    });
  }
}
