/** The part of the review step in which the lead says which series or file is which sequence. */

import { byId, el, fill } from "../lib/dom.js";

/**
 * @typedef {{ name: string, modality: string | null, sequence: string, count: number }} Source
 * @typedef {object} SequencePlan
 * @property {string[]} names In order.
 * @property {boolean} fixed The project has scans, so its sequences can no longer change.
 * @property {Source[]} sources
 * @property {boolean} asks_modality Some files do not say whether they are CT or MR.
 * @property {string} modality
 */

export class Sequences {
  /** @param {SequencePlan} plan @param {boolean} asked Whether some scan waits for an answer. */
  constructor(plan, asked) {
    this.plan = plan;
    this.modality = byId("modality", HTMLSelectElement);
    this.modality.value = plan.modality;
    const first = plan.sources.find((source) => source.sequence === plan.names[0]);
    this.rows = plan.sources.map((source) => ({
      source,
      field: this.nameField(source),
      first: el("input", { type: "radio", name: "first", checked: source === first, ariaLabel: `Draw on ${source.name}` }),
    }));
    const cells = this.rows.map(({ source, field, first }) => [
      el("td", {}, source.name),
      el("td", {}, source.modality ?? ""),
      el("td", { className: "number" }, source.count),
      el("td", {}, field),
      !plan.fixed && el("td", {}, first),
    ]);
    fill(byId("sequence-sources"), ...cells.map((row) => el("tr", {}, ...row)));
    fill(byId("sequence-names"), ...plan.names.map((name) => new Option(name)));
    const hasChoice = plan.sources.length > 1 || plan.sources.some((source) => plan.names.length && !source.sequence);
    byId("sequence-choice").hidden = !hasChoice;
    byId("first-sequence").hidden = plan.fixed;
    byId("modality-choice").hidden = !plan.asks_modality;
    const section = byId("sequences", HTMLDetailsElement);
    section.hidden = !hasChoice && !plan.asks_modality;
    section.open ||= asked || plan.names.length > 0;
    this.asPlanned = JSON.stringify(this.choice());
  }

  /** @param {Source} source */
  nameField({ name, sequence }) {
    const ariaLabel = `Sequence of ${name}`;
    if (this.plan.fixed) {
      const options = this.plan.names.map((each) => new Option(each, each, false, each === sequence));
      return el("select", { ariaLabel }, new Option("Leave out", ""), ...options);
    }
    const input = el("input", { value: sequence, maxLength: 64, placeholder: "None", ariaLabel });
    input.setAttribute("list", "sequence-names");
    return input;
  }

  get changed() {
    return JSON.stringify(this.choice()) !== this.asPlanned;
  }

  choice() {
    const named = this.rows.map(({ source, field, first }) => ({ source: source.name, name: field.value.trim(), first: first.checked }));
    const order = new Set([...named.filter((row) => row.first).map((row) => row.name), ...this.plan.names, ...named.map((row) => row.name)]);
    /** @param {string} name */
    const sourcesOf = (name) => named.filter((row) => row.name === name).map((row) => row.source);
    const rules = [...order].map((name) => ({ name, sources: sourcesOf(name) })).filter((rule) => rule.name && rule.sources.length);
    return { rules, left_out: sourcesOf(""), modality: this.modality.value };
  }
}
