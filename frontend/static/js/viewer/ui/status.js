/** Where the reading stands: the header, the notice above the images, and the preview's banner. */

import { byId, el, fill } from "../../lib/dom.js";
import { counted } from "../../lib/wording.js";
import { unconfirmed } from "../commands/confirming.js";
import { switchReading } from "../opening.js";
import { commandButton } from "./buttons.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

const ADDRESS_AFTER_MS = 300;

/** @param {{mine: boolean, reader: string | null, source: string}} reading */
function nameOf({ mine, reader, source }) {
  if (mine) return "Your reading";
  return reader && source === "person" ? `${reader}'s reading` : `The ${source} mask`;
}

/** @param {Viewer} viewer @returns {[string, Record<string, string>] | null} Its words, and buttons by command. */
function notice({ scan, reading, readings, lateSlices }) {
  if (scan.exclusion_reason) return [`Excluded: ${scan.exclusion_reason}`, { include: "Take it back" }];
  if (!reading.mine) {
    const begun = readings.some(({ mine }) => mine);
    return [
      `${nameOf(reading)}, shown read-only.`,
      begun ? { own: "Open your own reading" } : { correct: "Correct this mask", own: "Start afresh" },
    ];
  }
  if (reading.status === "finished") return ["You have finished this scan.", { reopen: "Reopen" }];
  if (reading.proposal_pending) return ["The proposal is on its way. You can start now: it will not replace your work.", {}];
  if (lateSlices > 0)
    return [`A proposal is ready for ${counted(lateSlices, "slice")}. What you have edited or confirmed stays as it is.`, { "take-late": "Take it" }];
  if (scan.held_out) {
    const why = `This ${scan.split} patient measures the model, so lesions get no proposal or AI help.`;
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
  const caution = viewer.editable ? viewer.reading.cautions.join(" ") : "";
  fill(byId("notice"), el("span", {}, caution && el("span", { className: "caution" }, caution, " "), words), ...controls);
  byId("notice").hidden = !words && !caution;
  byId("finish-next").textContent = viewer.editable ? "Finish and open next" : "Next scan to read";
  byId("finish-next").classList.toggle("primary", viewer.reading.mine);
  byId("finish").hidden = byId("confirm-buttons").hidden = !viewer.editable;
  byId("save-state").hidden = !viewer.reading.mine;
}

/** @param {Viewer} viewer */
function showProgress(viewer) {
  const asked = viewer.scan.asked_slices.length;
  const finished = viewer.reading.status === "finished";
  const element = byId("reading-state");
  element.textContent = finished ? "Finished" : `${asked - unconfirmed(viewer).length} / ${asked} confirmed`;
  element.className = finished ? "badge good" : "badge";
}

/** A list to choose from, when the scan has other readings than the one shown. @param {Viewer} viewer */
function showReadings(viewer) {
  const { reading, readings } = viewer;
  const all = [reading, ...readings.filter(({ id }) => id !== reading.id)];
  const select = byId("readings", HTMLSelectElement);
  fill(select, ...all.map((each) => el("option", { value: String(each.id) }, nameOf(each))));
  select.hidden = all.length === 1;
  select.onchange = () => switchReading(viewer, Number(select.value));
}

/** @param {Viewer} viewer */
export function showStatus(viewer) {
  viewer.on("reading late", () => showStanding(viewer));
  viewer.on("reading", () => showReadings(viewer));
  viewer.on("reading changed", () => showProgress(viewer));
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
