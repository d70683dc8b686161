/** The step between checking and importing: choosing series, and saying whose each mask is and what it means. */

import { badge, byId, el, fill } from "../lib/dom.js";
import { counted } from "../lib/wording.js";
import { LEAVE_OUT, MaskFileRow } from "./mask-files.js";
import { Sequences } from "./sequences.js";
import { skippedFiles } from "./skipped.js";

/**
 * @typedef {{ layer: string, value: number, name?: string }} Destination
 * @typedef {{ key: string, voxels: number, to: Destination | null }} Segment
 * @typedef {{ group: string, pattern: string, scans: number, layer: string, doubt: string, left_out?: boolean, segments: Segment[] }} MaskGroup
 * @typedef {object} FoundScan
 * @property {string} id
 * @property {string} [key] Stays the same when more files are added.
 * @property {string} name
 * @property {string} patient
 * @property {string} series
 * @property {string} kind
 * @property {number[]} shape
 * @property {number[] | null} spacing_mm
 * @property {number} masks
 * @property {string[]} [sequences]
 * @property {boolean} [question] It is one of several sequences or time points, among which the lead has to choose.
 * @property {string[]} notes
 * @property {boolean} selected
 * @typedef {object} Plan
 * @property {FoundScan[]} scans
 * @property {MaskGroup[]} masks
 * @property {import("./mask-files.js").MaskFile[]} [mask_files]
 * @property {import("./mask-files.js").Target[]} [targets]
 * @property {Destination[]} destinations
 * @property {string | null} table
 * @property {number} stored_scans
 * @property {boolean} has_pictures
 * @property {import("./sequences.js").SequencePlan} sequences
 * @property {{ scan: string, layer: string, reader: string }[]} [replacements] What the import has stopped to ask about.
 * @property {string[][]} [rivals] Pairs of paths with differing masks of one scan and layer, which stopped the import.
 * @property {object} [chosen] The choices with which it was started then.
 * @property {string[]} notes
 * @property {import("./skipped.js").Skipped[]} skipped
 */

const RIVALS =
  "Nothing has been imported yet: a scan has differing masks of one layer, such as two readers'. Which one counts? " +
  "Leave the other out under Masks, or discard these files and add only one reader's.";

export class Review {
  /** @param {Plan} plan @param {Map<string, string | boolean>} answers What the lead has changed, kept from one check to the next. */
  constructor(plan, answers) {
    this.plan = plan;
    this.answers = answers;
    this.form = byId("review", HTMLFormElement);
    this.sequences = new Sequences(plan.sequences, plan.scans.some((scan) => scan.question));
    this.ticks = plan.scans.map((scan) => {
      const key = `scan ${scan.key ?? scan.id}`;
      const tick = el("input", { type: "checkbox", checked: Boolean(answers.get(key) ?? scan.selected), ariaLabel: scan.name });
      tick.addEventListener("input", () => answers.set(key, tick.checked));
      return tick;
    });
    const targets = new Map(plan.targets?.map(({ key, name }) => [key, name]));
    this.files = (plan.mask_files ?? []).map((file) => new MaskFileRow(file, targets, plan.rivals?.find((pair) => pair.includes(file.path))));
    fill(byId("mask-files"));
    for (const row of this.files) {
      // A chosen scan goes to the server with the next check, which leaves only "leave out" to put back.
      const key = `file ${row.file.path}`;
      if (answers.get(key) !== LEAVE_OUT) answers.delete(key);
      this.remember(row.select, key);
      byId("mask-files").append(row.element);
    }
    /** @type {{ group: string, segment: string, select: HTMLSelectElement }[]} */
    this.mappings = [];
    fill(byId("scans"));
    plan.scans.forEach((scan, index) => byId("scans").append(scanRow(scan, this.ticks[index])));
    fill(byId("masks"), ...plan.masks.filter((group) => !group.left_out).map((group) => this.groupCard(group)));
    const others = plan.masks.filter((group) => group.left_out).map((group) => this.groupCard(group));
    const [summary, cards] = /** @type {HTMLElement[]} */ ([...byId("other-masks").children]);
    summary.textContent = `Left out because no label is named like them: ${counted(others.length, "kind")} of mask file.`;
    fill(cards, ...others);
    byId("other-masks").hidden = !others.length;
    fill(
      byId("problems"),
      plan.rivals && el("p", { id: "rivals", className: "message warning", role: "alert" }, RIVALS),
      !plan.scans.length && !plan.stored_scans && !plan.sequences.sources.length && !(targets.size && this.files.length) && el("p", { className: "message warning" }, "There is no scan among these files that can be imported here."),
      ...skippedFiles(plan.skipped, true),
      plan.table && el("p", { className: "message" }, `The case table ${plan.table}`),
      ...plan.notes.map((note) => el("p", { className: "message warning" }, note)),
    );
    fill(byId("left-out"), ...skippedFiles(plan.skipped, false));
    byId("scans-found").hidden = !plan.scans.length;
    byId("series-hint").hidden = plan.scans.every((scan) => scan.selected || scan.question);
    byId("masks-found").hidden = !plan.masks.length && !this.files.length;
    byId("pictures").hidden = !plan.has_pictures;
    const all = byId("all-scans", HTMLInputElement);
    all.oninput = () => {
      for (const tick of this.ticks) {
        tick.checked = all.checked;
        tick.dispatchEvent(new Event("input"));
      }
    };
    this.form.oninput = () => this.count();
    this.count();
  }

  /** Put back the lead's answer, and keep the next. @param {HTMLSelectElement} select @param {string} key */
  remember(select, key) {
    const answer = this.answers.get(key);
    if ([...select.options].some((option) => option.value === answer)) select.value = String(answer);
    select.addEventListener("input", () => this.answers.set(key, select.value));
  }

  /** The scans that the lead has chosen for masks, which only another check can place. */
  pairs() {
    return Object.fromEntries(this.files.filter((row) => row.changed).map((row) => [row.file.path, row.select.value]));
  }

  needsChecking() {
    return this.sequences.changed || this.files.some((row) => row.changed);
  }

  showFiles() {
    const { masks, as_proposals } = this.choices();
    const unticked = new Set(this.plan.scans.filter((_, index) => !this.ticks[index].checked).map((scan) => scan.key));
    const groups = new Map(this.plan.masks.map((group) => [group.group, group]));
    const undecided = new Set(this.mappings.filter(({ select }) => !select.value).map(({ group }) => group));
    for (const row of this.files) {
      const { group = "", segments = [], scan } = row.file;
      const kind = groups.get(group);
      const mapped = masks.filter((mask) => mask.group === group);
      const held = mapped.filter((mask) => segments.includes(mask.segment)).map(({ layer, name }) => ({ layer, text: `${layer}: ${name}` }));
      // A file of numbers says that a layer is empty where it holds none of them.
      const layers = kind?.layer && !kind.segments.length ? [kind.layer] : mapped.filter((mask) => /^\d+$/.test(mask.segment)).map((mask) => mask.layer);
      const empty = layers.filter((layer) => !held.some((label) => label.layer === layer)).map((layer) => ({ layer, text: `${layer}: empty` }));
      if (scan && unticked.has(scan)) row.show([], "Left out with its scan", false);
      else row.show([...held, ...empty], undecided.has(group) ? "Choose its label below" : "Left out", !as_proposals);
    }
  }

  count() {
    this.showFiles();
    const ticked = this.ticks.filter((tick) => tick.checked).length;
    const stored = this.plan.stored_scans;
    const button = byId("start-import", HTMLButtonElement);
    button.textContent = ticked || !stored ? `Import ${counted(ticked, "scan")}` : `Add to ${counted(stored, "scan")}`;
    const outdated = this.needsChecking();
    if (outdated) button.textContent = "Check again";
    button.formNoValidate = outdated;
    button.disabled = !ticked && !stored && !outdated;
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
      this.remember(select, `label ${group.group} ${segment.key}`);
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
    this.plan.destinations.forEach(({ layer, value, name }) => {
      const suggested = segment.to?.layer === layer && segment.to.value === value;
      select.add(new Option(`${layer}: ${name}`, `${value} ${layer}`, suggested, suggested));
    });
    return select;
  }

  choices() {
    const mapped = this.mappings.filter(({ select }) => select.value && select.value !== LEAVE_OUT);
    const destinations = new Map(this.plan.destinations.map((to) => [`${to.value} ${to.layer}`, to]));
    return {
      scans: this.plan.scans.filter((_, index) => this.ticks[index].checked).map((scan) => scan.id),
      masks: mapped.map(({ group, segment, select }) => ({ group, segment, .../** @type {Destination} */ (destinations.get(select.value)) })),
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
    el("td", {}, scan.sequences?.join(", ") || scan.series),
    ...numbers.map((text) => el("td", { className: "number" }, text)),
  );
}
