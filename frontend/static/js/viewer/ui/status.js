/** Where the reading stands: the header, the notice above the images, and the preview's banner. */

import { byId, el, fill } from "../../lib/dom.js";
import { counted } from "../../lib/wording.js";
import { switchReading } from "../opening.js";
import { capitalised, listed, nameOf } from "../wording.js";
import { commandButton } from "./buttons.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */
/** @typedef {[string, Record<string, string>]} Notice Its words, and buttons by command. */

const ADDRESS_AFTER_MS = 300;

/** @param {Viewer} viewer */
function supersededWords(viewer) {
  return viewer.superseded.map(({ name }) => {
    const holder = viewer.truthOf(name);
    return `Superseded: the ground truth of ${listed([name])} is ${holder ? nameOf(holder) : "another reading"}.`;
  });
}

/** @param {Viewer} viewer */
function unreviewedWords({ layers, progress }) {
  const names = layers.flatMap(({ name, labels }) =>
    labels.filter(({ value }) => progress.parts[name].unreviewed.includes(value)).map((label) => label.name),
  );
  if (names.length === 0) return "";
  return `${listed(names)} ${names.length === 1 ? "was" : "were"} added after these slices were confirmed.`;
}

/** @param {Viewer} viewer @returns {Notice} */
function finishedNotice(viewer) {
  const { progress, reading } = viewer;
  if (unreviewedWords(viewer)) return ["", { "take-up": "Reopen and look again" }];
  if (progress.mainLeft.length > 0)
    return [`${capitalised(listed(progress.mainLeft))}: still to be read in this scan.`, { "take-up": "Reopen and go on" }];
  if (viewer.superseded.length > 0) return ["", { reopen: "Reopen" }];
  const what = reading.scan_status === "finished" ? "this scan" : "your reading";
  return [`You have finished ${what}.`, { reopen: "Reopen" }];
}

/** @param {Viewer} viewer @returns {Notice | null} */
function notice(viewer) {
  const { scan, reading, readings, lateSlices } = viewer;
  if (scan.project.archived) return ["This project is archived, so its scans are shown read-only.", {}];
  if (scan.exclusion_reason) return [`Excluded: ${scan.exclusion_reason}`, { include: "Take it back" }];
  if (reading.layers_revision !== viewer.layersRevision)
    return ["The project's labels or layers have changed. Your work is kept.", { reload: "Reload" }];
  if (!reading.mine) {
    const begun = readings.some(({ mine }) => mine);
    return [
      `${nameOf(reading, true)}, shown read-only.`,
      begun ? { own: "Open your own reading" } : { correct: "Correct this mask", own: "Start afresh" },
    ];
  }
  if (reading.status === "finished") return finishedNotice(viewer);
  if (unreviewedWords(viewer)) return ["Look at them, and confirm them again.", {}];
  /** @type {Notice[1]} */
  const decline = reading.awaited_layers.length > 0 ? { "decline-late": "Draw without it" } : {};
  if (reading.proposal_pending)
    return [`The proposal is on its way. You can start now: it will not replace your work. ${reading.proposal_delay}`, decline];
  if (lateSlices > 0)
    return [`A proposal is ready for ${counted(lateSlices, "slice")}. What you have edited or confirmed stays as it is.`, { "take-late": "Take it", ...decline }];
  if (scan.held_out) {
    const unaided = viewer.marks.layers.filter((layer) => !reading.ai_layers.includes(layer));
    const why = `This ${scan.split} patient measures the model${unaided.length > 0 ? `, so there is no proposal or AI help for ${listed(unaided)}` : ""}.`;
    return [
      `${why} Draw and confirm only the ${scan.asked_slices.length} slices marked in the strip.`,
      { "next-open": "Next slice to draw" },
    ];
  }
  return scan.unassisted ? ["This scan is drawn without AI, as a baseline for contouring time.", {}] : null;
}

/** @param {Viewer} viewer */
function showStanding(viewer) {
  const [words, buttons] = notice(viewer) ?? ["", {}];
  const controls = Object.entries(buttons).map(([command, text]) => commandButton(command, { className: "small" }, text));
  const cautions = [...supersededWords(viewer), unreviewedWords(viewer), ...(viewer.editable ? viewer.reading.cautions : [])];
  const caution = cautions.filter(Boolean).join(" ");
  fill(byId("notice"), el("span", {}, caution && el("span", { className: "caution" }, caution, " "), words), ...controls);
  byId("notice").hidden = !words && !caution;
  byId("finish-next").hidden = Boolean(viewer.scan.project.archived);
  byId("finish-next").textContent = viewer.editable ? "Finish and open next" : "Next scan to read";
  byId("finish-next").classList.toggle("primary", viewer.reading.mine);
  byId("finish").hidden = byId("confirm-buttons").hidden = !viewer.editable;
  byId("save-state").classList.toggle("read-only", !viewer.reading.mine);
}

/** "Finished" is said of the scan alone. @param {Viewer} viewer @returns {[string, string]} A word and its tone. */
function stateOf(viewer) {
  const { status, scan_status: scanStatus } = viewer.reading;
  if (viewer.superseded.some(({ main }) => main)) return ["Superseded", "warning"];
  if (status !== "finished") return ["", ""];
  if (scanStatus === "in_review") return ["In review", "warning"];
  const isTruth = viewer.layers.some(({ name, main }) => main && viewer.progress.parts[name].is_truth);
  return scanStatus === "finished" && isTruth ? ["Finished", "good"] : ["", ""];
}

/** @param {Viewer} viewer */
function showProgress(viewer) {
  const [state, tone] = stateOf(viewer);
  const count = `${viewer.progress.fraction(viewer.progress.counted(viewer.reading.status === "open"))} confirmed`;
  const element = byId("reading-state");
  element.textContent = state ? `${state} · ${count}` : count;
  element.className = `badge ${tone}`;
}

/** A list to choose from, when the scan has other readings than the one shown. @param {Viewer} viewer */
function showReadings(viewer) {
  const { reading, readings } = viewer;
  const all = [reading, ...readings.filter(({ id }) => id !== reading.id)];
  const select = byId("readings", HTMLSelectElement);
  fill(select, ...all.map((each) => el("option", { value: String(each.id) }, nameOf(each, true))));
  select.hidden = all.length === 1;
  select.onchange = () => switchReading(viewer, Number(select.value));
}

/** @param {Viewer} viewer */
export function showStatus(viewer) {
  viewer.on("reading layers late", () => showStanding(viewer));
  viewer.on("reading", () => showReadings(viewer));
  viewer.on("reading layers changed", () => showProgress(viewer));
  viewer.on("offer", () => {
    byId("offer").hidden = !viewer.offered;
    byId("offer-text").textContent = viewer.offered?.text ?? "";
    byId("offer-accept").hidden = !viewer.editable;
  });
  // The address follows the slice, so that a reload or a shared link opens at the same place.
  let timer = 0;
  viewer.on("moved", () => {
    clearTimeout(timer);
    const address = new URL(location.href);
    address.searchParams.set("slice", String(viewer.cursor[0]));
    timer = setTimeout(() => history.replaceState(null, "", address), ADDRESS_AFTER_MS);
  });
}
