/** One study of a search: its row, and under it the series to choose from. */

import { attempt } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { counted } from "../lib/wording.js";

/** @param {string} value A DICOM date. */
const day = (value) => value.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3");

/** @param {string} value A DICOM name, whose parts are separated by carets. */
const person = (value) => value.replace(/\^+$/, "").replace("^", ", ").replaceAll("^", " ");

export class Study {
  /** @param {Record<string, string>} study @param {string} serverUrl @param {() => void} onChange */
  constructor(study, serverUrl, onChange) {
    this.uid = study.study_uid;
    this.serverUrl = serverUrl;
    this.onChange = onChange;
    /** @type {HTMLInputElement[] | null} */
    this.boxes = null;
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
    const labels = series.map((each, index) => {
      const facts = [each.modality, each.number && `series ${each.number}`, each.images && counted(each.images, "image")];
      return el("label", {}, boxes[index], each.description || "No description", el("span", { className: "muted" }, facts.filter(Boolean).join(" · ")));
    });
    fill(this.series, ...labels, !labels.length && "The PACS lists no series for this study.");
    this.boxes = boxes;
  }

  get chosen() {
    const ticked = this.box.checked ? (this.boxes ?? []).filter((box) => box.checked) : [];
    return ticked.map((box) => ({ study_uid: this.uid, series_uid: box.value }));
  }
}
