/** Where the proposals fall short: by label, reader and site, and the worst scans. */

import { drawBars } from "../charts/bars.js";
import { byId, el, fill } from "../lib/dom.js";
import { opening, viewerAddress } from "./behind.js";
import { diceText, spreadText } from "./figures.js";

/** @typedef {import("./figures.js").Figures} Figures */

/** @param {import("./figures.js").ScanRow} row @param {string} layer */
function overlayTile(row, layer) {
  const slice = (row.slice ?? 0) + 1;
  // The Dice is in the address so that a mask that changed is fetched again.
  const query = new URLSearchParams({ layer, slice: String(row.slice), dice: String(row.value) });
  return el(
    "a",
    { className: "overlay", href: viewerAddress(row) },
    el("img", { src: `/api/readings/${row.reading}/overlay/?${query}`, alt: `Outlines on slice ${slice}`, loading: "lazy" }),
    el("strong", { title: row.name }, row.name),
    el("small", {}, `Dice ${diceText(row.value ?? 0)} (assisted), slice ${slice}`),
  );
}

/** @param {Figures} figures */
export function showProposals(figures) {
  const scored = figures.worst.length > 0;
  byId("no-scores").hidden = scored;
  byId("scores").hidden = !scored;
  byId("own-scores").hidden = !figures.own_scores_only;
  for (const [grouping, groups] of Object.entries({ label: figures.by_label, reader: figures.by_reader, site: figures.by_site })) {
    const bars = groups.map(({ key, name, dice }) => ({
      name,
      share: dice.mean,
      text: `${spreadText(dice, diceText)} (${dice.count.toLocaleString()})`,
      open: opening(`Proposals for ${name}`, { chart: "proposals", [grouping]: key }, "Dice (assisted)"),
    }));
    drawBars(byId(`by-${grouping}`), bars);
  }
  fill(byId("worst"), ...figures.worst.map((row) => overlayTile(row, figures.layer)));
}
