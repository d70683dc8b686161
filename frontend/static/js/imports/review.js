/** The step between checking and importing: choosing series, and saying what each mask value means. */

import { badge, byId, el, fill } from "../lib/dom.js";
import { counted } from "../lib/wording.js";
import { skippedFiles } from "./skipped.js";

/**
 * @typedef {{ layer: string, value: number, name?: string }} Destination
 * @typedef {{ key: string, voxels: number, to: Destination | null }} Segment
 * @typedef {{ group: string, pattern: string, scans: number, doubt: string, segments: Segment[] }} MaskGroup
 * @typedef {object} FoundScan
 * @property {string} id
 * @property {string} name
 * @property {string} patient
 * @property {string} series
 * @property {string} kind
 * @property {number[]} shape
 * @property {number[] | null} spacing_mm
 * @property {number} masks
 * @property {string[]} notes
 * @property {boolean} selected
 * @typedef {object} Plan
 * @property {FoundScan[]} scans
 * @property {MaskGroup[]} masks
 * @property {Destination[]} destinations
 * @property {string | null} table
 * @property {number} stored_scans
 * @property {boolean} has_pictures
 * @property {{ scan: string, layer: string, reader: string }[]} [replacements] What the import has stopped to ask about.
 * @property {object} [chosen] The choices with which it was started then.
 * @property {string[]} notes
 * @property {import("./skipped.js").Skipped[]} skipped
 */

const LEAVE_OUT = "none";

export class Review {
  /** @param {Plan} plan */
  constructor(plan) {
    this.plan = plan;
    this.form = byId("review", HTMLFormElement);
    this.ticks = plan.scans.map((scan) => el("input", { type: "checkbox", checked: scan.selected, ariaLabel: scan.name }));
    /** @type {{ group: string, segment: string, select: HTMLSelectElement }[]} */
    this.mappings = [];
    fill(byId("scans"));
    plan.scans.forEach((scan, index) => byId("scans").append(scanRow(scan, this.ticks[index])));
    fill(byId("masks"), ...plan.masks.map((group) => this.groupCard(group)));
    fill(
      byId("problems"),
      !plan.scans.length && !plan.stored_scans && el("p", { className: "message warning" }, "There is no scan among these files."),
      ...skippedFiles(plan.skipped, true),
      plan.table && el("p", { className: "message" }, `The case table ${plan.table}`),
      ...plan.notes.map((note) => el("p", { className: "message warning" }, note)),
    );
    fill(byId("left-out"), ...skippedFiles(plan.skipped, false));
    byId("scans-found").hidden = !plan.scans.length;
    byId("series-hint").hidden = plan.scans.every((scan) => scan.selected);
    byId("masks-found").hidden = !plan.masks.length;
    byId("pictures").hidden = !plan.has_pictures;
    const all = byId("all-scans", HTMLInputElement);
    all.oninput = () => this.ticks.forEach((tick) => (tick.checked = all.checked));
    this.form.oninput = () => this.count();
    this.count();
  }

  count() {
    const ticked = this.ticks.filter((tick) => tick.checked).length;
    const stored = this.plan.stored_scans;
    const button = byId("start-import", HTMLButtonElement);
    button.textContent = ticked || !stored ? `Import ${counted(ticked, "scan")}` : `Add to ${counted(stored, "scan")}`;
    button.disabled = !ticked && !stored;
    const { masks, as_proposals } = this.choices();
    byId("consequence").textContent = masks.length
      ? `Masks will be ${as_proposals ? "proposals" : "confirmed"}, with the labels chosen under Masks.`
      : "Nothing is in the project until you import.";
    byId("all-scans", HTMLInputElement).checked = ticked === this.ticks.length;
  }

  /** @param {MaskGroup} group */
  groupCard(group) {
    const rows = group.segments.map((segment) => {
      const select = this.destinationSelect(segment, Boolean(group.doubt) && group.segments.length <= 8);
      this.mappings.push({ group: group.group, segment: segment.key, select });
      const voxels = el("td", { className: "number muted" }, segment.voxels.toLocaleString("en"));
      return el("tr", {}, el("td", {}, segment.key), voxels, el("td", {}, select));
    });
    const head = el("tr", {}, el("th", {}, "In the file"), el("th", { className: "number" }, "Voxels"), el("th", {}, "Becomes"));
    return el(
      "div",
      { className: "card stack" },
      el("div", { className: "row spread" }, el("code", {}, group.pattern), badge(`on ${counted(group.scans, "scan")}`)),
      group.doubt && el("p", { className: "message warning" }, group.doubt),
      rows.length
        ? el("div", { className: "scrolling" }, el("table", {}, el("thead", {}, head), el("tbody", {}, ...rows)))
        : el("p", { className: "muted" }, "These masks are empty."),
    );
  }

  /** @param {Segment} segment @param {boolean} mustChoose */
  destinationSelect(segment, mustChoose) {
    const select = el("select", { required: true, ariaLabel: `What ${segment.key} becomes` });
    if (mustChoose && !segment.to) select.add(new Option("Choose…", ""));
    select.add(new Option("Leave out", LEAVE_OUT));
    this.plan.destinations.forEach(({ layer, value, name }, index) => {
      const suggested = segment.to?.layer === layer && segment.to.value === value;
      select.add(new Option(`${layer}: ${name}`, String(index), suggested, suggested));
    });
    return select;
  }

  choices() {
    const mapped = this.mappings.filter(({ select }) => select.value && select.value !== LEAVE_OUT);
    return {
      scans: this.plan.scans.filter((_, index) => this.ticks[index].checked).map((scan) => scan.id),
      masks: mapped.map(({ group, segment, select }) => ({ group, segment, ...this.plan.destinations[Number(select.value)] })),
      as_proposals: new FormData(this.form).get("standing") === "proposals",
    };
  }
}

/** @param {FoundScan} scan @param {HTMLInputElement} tick */
function scanRow(scan, tick) {
  const [slices, rows, columns] = scan.shape;
  const spacing = scan.spacing_mm?.slice(slices > 1 ? 0 : 1).map((mm) => Number(mm.toPrecision(3))).reverse();
  const numbers = [slices, `${columns} × ${rows}`, spacing?.join(" × ") ?? "unknown", scan.masks || ""];
  return el(
    "tr",
    {},
    el("td", {}, tick),
    el("td", {}, scan.name, " ", badge(scan.kind), ...scan.notes.map((note) => el("small", { className: "scan-note" }, note))),
    el("td", {}, scan.patient),
    el("td", {}, scan.series),
    ...numbers.map((text) => el("td", { className: "number" }, text)),
  );
}
