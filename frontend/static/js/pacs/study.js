/** One study of a search: its row, and under it the series to choose from. */

import { attempt } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill } from "../lib/dom.js";
import { counted } from "../lib/wording.js";

/** @param {string} value A DICOM date. */
const day = (value) => value.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3");

/** @param {string} value A DICOM name, whose parts are separated by carets. */
const person = (value) => value.replace(/\^+$/, "").replace("^", ", ").replaceAll("^", " ");

/** A choice of the project's sequences, or a name to type while it has neither those nor scans. @param {any} series */
function sequenceField(series) {
  const list = byId("sequence-names", HTMLDataListElement);
  const [names, ariaLabel] = [[...list.options].map((option) => option.value), `Sequence of ${series.description}`];
  if (!["CT", "MR"].includes(series.modality)) return null;
  if (!names.length) return "open" in list.dataset ? el("input", { maxLength: 64, placeholder: "Sequence", ariaLabel }) : null;
  if (names.length === 1) return null;
  const options = names.map((name) => new Option(name, name, false, name === series.sequence));
  return el("select", { ariaLabel }, new Option("Which sequence?", ""), ...options);
}

export class Study {
  /** @param {Record<string, string>} study @param {string} serverUrl @param {() => void} onChange */
  constructor(study, serverUrl, onChange) {
    this.uid = study.study_uid;
    this.serverUrl = serverUrl;
    this.onChange = onChange;
    /** @type {HTMLInputElement[] | null} */
    this.boxes = null;
    /** @type {(HTMLInputElement | HTMLSelectElement | null)[]} */
    this.sequences = [];
    const name = person(study.patient_name);
    this.box = el("input", { type: "checkbox", ariaLabel: `Choose ${name}, ${day(study.study_date)}` });
    this.box.addEventListener("change", () => attempt(() => this.choose(this.box.checked)));
    const cells = [name, study.patient_id, day(study.birth_date), day(study.study_date), study.accession_number, study.study_description];
    this.series = el("td", { colSpan: cells.length + 1 }, "Asking for its series…");
    this.seriesRow = el("tr", { className: "pacs-series", hidden: true }, this.series);
    this.rows = [el("tr", {}, ...[this.box, ...cells].map((cell) => el("td", {}, cell))), this.seriesRow];
  }

  /** @param {boolean} wanted */
  async choose(wanted) {
    this.box.checked = wanted;
    this.seriesRow.hidden = !wanted;
    try {
      if (wanted && !this.boxes) this.show(await api("POST", `${this.serverUrl}series/`, { study_uid: this.uid }));
    } catch (error) {
      this.box.checked = false;
      this.seriesRow.hidden = true;
      throw error;
    } finally {
      this.onChange();
    }
  }

  /** @param {any[]} series */
  show(series) {
    const boxes = series.map((each) =>
      el("input", { type: "checkbox", value: each.series_uid, checked: each.suggested, disabled: !each.importable, onchange: this.onChange }),
    );
    this.sequences = series.map(sequenceField);
    this.sequences.forEach((field, index) =>
      field?.addEventListener("input", () => {
        boxes[index].checked = Boolean(field.value);
        this.onChange();
      }),
    );
    const labels = series.map((each, index) => {
      const facts = [each.modality, each.number && `series ${each.number}`, each.images && counted(each.images, "image")];
      const label = el("label", {}, boxes[index], each.description || "No description", el("span", { className: "muted" }, facts.filter(Boolean).join(" · ")));
      return el("div", { className: "row" }, label, this.sequences[index]);
    });
    fill(this.series, ...labels, !labels.length && "The PACS lists no series for this study.");
    this.boxes = boxes;
  }

  get chosen() {
    const boxes = this.box.checked ? (this.boxes ?? []) : [];
    const series = boxes.map((box, index) => ({ study_uid: this.uid, series_uid: box.value, sequence: this.sequences[index]?.value ?? "" }));
    return series.filter((_, index) => boxes[index].checked);
  }
}
