/** What a lead does with the scans they have ticked. */

import { onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { onChosen } from "../lib/choosing.js";
import { byId, el, fill, projectApi } from "../lib/dom.js";
import { counted } from "../lib/wording.js";

export class Selection {
  /** @param {() => Promise<unknown>} refresh */
  constructor(refresh) {
    this.refresh = refresh;
    /** @type {Set<number>} It outlives a change of page or filter. */
    this.ids = new Set();
    this.all = byId("select-all", HTMLInputElement);
    this.all.addEventListener("change", () => this.tick(this.boxes(), this.all.checked));
    byId("clear-selection").addEventListener("click", () => this.clear());
    this.offerAssigning();
    this.offerSplits();
    this.offerDeleting();
  }

  boxes() {
    return [...byId("scan-rows").querySelectorAll("input")];
  }

  /** @param {import("./rows.js").Row} row */
  checkbox(row) {
    const box = el("input", { type: "checkbox", value: String(row.id), ariaLabel: `Select ${row.name}` });
    box.addEventListener("change", () => this.tick([box], box.checked));
    return box;
  }

  /** @param {HTMLInputElement[]} boxes @param {boolean} ticked */
  tick(boxes, ticked) {
    for (const box of boxes) this.ids[ticked ? "add" : "delete"](Number(box.value));
    this.show();
  }

  clear() {
    this.ids.clear();
    this.show();
  }

  show() {
    const boxes = this.boxes();
    for (const box of boxes) box.checked = this.ids.has(Number(box.value));
    this.all.checked = boxes.length > 0 && boxes.every((box) => box.checked);
    byId("selection").hidden = this.ids.size === 0;
    byId("selected-count").textContent = `${counted(this.ids.size, "scan")} selected`;
  }

  /** @param {string} path @param {object} body @param {string} [done] By default the server's summary. */
  async apply(path, body, done) {
    const answer = await api("POST", projectApi() + path, { scans: [...this.ids], ...body });
    toast(done ?? [answer.summary, ...answer.notes].join(" "), answer?.notes?.length ? "warning" : "");
    this.clear();
    await this.refresh();
  }

  offerAssigning() {
    const dialog = byId("assign-dialog", HTMLDialogElement);
    const form = byId("assign-form", HTMLFormElement);
    byId("assign").addEventListener("click", () => dialog.showModal());
    byId("assign-cancel").addEventListener("click", () => dialog.close());
    onSubmit(form, () => {
      dialog.close();
      return this.apply("assignments/", { readers: new FormData(form).getAll("reader").filter(Boolean).map(Number) });
    });
  }

  offerSplits() {
    const choice = byId("move-to-split", HTMLSelectElement);
    onChosen(choice, async (split) => {
      if (split) await this.apply("splits/", { split }, `Their patients are now in the ${split} split.`);
      choice.value = "";
    });
  }

  offerDeleting() {
    const dialog = byId("delete-dialog", HTMLDialogElement);
    byId("delete-cancel").addEventListener("click", () => dialog.close());
    onClick(byId("delete-patients", HTMLButtonElement), async () => {
      const { patients, scans, models } = await api("POST", `${projectApi()}deletions/preview/`, { scans: [...this.ids] });
      const trained = `These models were trained on them, and are kept: ${models.join("; ")}.`;
      fill(
        byId("delete-effects"),
        el("p", {}, `${patients.join(", ")}: ${counted(scans, "scan")} in all, with every mask, revision and comment. This cannot be undone.`),
        el("p", {}, "Stored exports, reports and classifiers that include them are deleted too, whole. Download first any that you still need."),
        el("p", {}, "An iteration that is running or was interrupted must start again from its beginning."),
        el("p", { className: models.length ? "message warning" : "muted" }, models.length ? trained : "No model was trained on them."),
      );
      dialog.showModal();
    });
    onClick(byId("delete-confirm", HTMLButtonElement), () => {
      dialog.close();
      return this.apply("deletions/", {}, "Deleted. The audit log names the models that were trained on them.");
    });
  }
}
