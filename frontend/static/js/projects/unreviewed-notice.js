/** Tells a lead, on the worklist, that finished scans are unreviewed for something added since. */

import { attempt } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, fill, projectApi } from "../lib/dom.js";
import { counted } from "../lib/wording.js";

attempt(async () => {
  /** @type {import("./unreviewed.js").Group[]} */
  const groups = await api("GET", `${projectApi()}unreviewed/`);
  const scans = new Set(groups.flatMap((group) => group.scans.map((scan) => scan.id)));
  const added = groups.map((group) => group.label || `the layer ${group.layer}`).join(", ");
  fill(byId("unreviewed-text"), `${counted(scans.size, "scan")} ${scans.size === 1 ? "is" : "are"} unreviewed for ${added}.`);
  byId("unreviewed-notice").hidden = scans.size === 0;
});
