/** The dialog that lists the scans behind a figure. */

import { attempt } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill, projectApi } from "../lib/dom.js";
import { counted } from "../lib/wording.js";
import { amountText, diceText } from "./figures.js";

/** @typedef {import("./figures.js").ScanRow} ScanRow */

/** The viewer, at the row's reading and slice if it has them. @param {ScanRow} row */
export function viewerAddress({ scan, reading, slice }) {
  const query = new URLSearchParams(Object.entries({ reading, slice }).flatMap(([name, value]) => (value === null ? [] : [[name, String(value)]])));
  return `/scans/${scan}/${query.size ? `?${query}` : ""}`;
}

/** @param {ScanRow} row @param {(value: number) => string} write */
function tableRow(row, write) {
  return el(
    "tr",
    {},
    el("td", {}, el("a", { href: viewerAddress(row) }, row.name)),
    el("td", {}, row.site),
    el("td", {}, row.reader),
    el("td", { className: "number" }, row.value !== null && write(row.value)),
  );
}

/**
 * An action that opens the list.
 * @param {string} title
 * @param {Record<string, string | number>} query See the API's `dashboard/scans/`.
 * @param {string} [valueTitle]
 */
export function opening(title, query, valueTitle = "") {
  const write = query.chart === "proposals" || query.chart === "validation" ? diceText : amountText;
  const [rows, more] = [byId("behind-rows"), byId("behind-more", HTMLButtonElement)];

  /** @param {number} page */
  async function load(page) {
    const fields = { ...query, page, layer: byId("layer", HTMLSelectElement).value };
    const found = await api("GET", `${projectApi()}dashboard/scans/?${new URLSearchParams(/** @type {any} */ (fields))}`);
    fill(rows, ...(page > 1 ? rows.children : []), ...found.results.map((/** @type {ScanRow} */ row) => tableRow(row, write)));
    fill(byId("behind-count"), found.count ? counted(found.count, "scan") : "There are none that you may see.");
    more.hidden = !found.next;
    more.onclick = () => attempt(() => load(page + 1), more);
  }

  return () =>
    attempt(async () => {
      await load(1);
      fill(byId("behind-title"), title);
      fill(byId("behind-value"), valueTitle);
      byId("behind", HTMLDialogElement).showModal();
    });
}
