/** The reading's revisions. Choosing one previews it against the present masks, and accepting restores it. */

import { attempt, toast } from "../../lib/actions.js";
import { api } from "../../lib/api.js";
import { byId, el, fill } from "../../lib/dom.js";
import { when } from "../../lib/wording.js";
import { fetchMarks } from "../transfer.js";

/** @typedef {import("../viewer.js").Viewer} Viewer */

/** Finished and inherited layers are not restored. @param {Viewer} viewer @param {number} revision @param {string} name */
async function offerRevision(viewer, revision, name) {
  viewer.offered?.answer(false);
  // IndexedDB's order of keys is the browser's one built-in comparison of byte arrays.
  /** @param {import("../core/marks.js").MaskSlice} slice */
  const differs = ({ layer, index, labels }) => {
    const part = viewer.progress.parts[layer];
    if (!part) throw new Error("The project's layers have changed. Reload the page.");
    const spared = viewer.editable && (part.finished || part.inherited);
    return !spared && indexedDB.cmp(labels, viewer.marks.slice(layer, index)) !== 0;
  };
  const slices = await fetchMarks(viewer.reading.id, { revision, wanted: differs });
  if (slices.length === 0) return toast(`The ${viewer.editable ? "layers that you can change" : "masks"} are the same as in ${name}.`);
  const answer = viewer.offer(viewer.editable ? `Restore ${name}?` : `Compared with ${name}.`, slices);
  const different = [...viewer.stripMarks.different.keys()];
  if (different.length > 0 && !different.includes(viewer.cursor[0])) viewer.goTo(different[0]);
  if (!(await answer) || !viewer.editable) return;
  viewer.perform(`Restore ${name}`, (edit) => slices.forEach((slice) => edit.restore(slice)));
}

/**
 * @param {Viewer} viewer @param {number} revision @param {string} name
 * @param {import("../../lib/dom.js").Child[]} content
 */
function entry(viewer, revision, name, ...content) {
  const button = el(
    "button",
    { className: "revision", onclick: () => attempt(() => offerRevision(viewer, revision, name)) },
    ...content,
  );
  button.dataset.revision = String(revision);
  return button;
}

/** @param {Viewer} viewer @param {Record<string, any>} revision */
function entryFor(viewer, { number, applied, note, created_at, slice_count, first_slice, last_slice }) {
  const slices = slice_count > 1 ? `slices ${first_slice + 1}–${last_slice + 1}` : `slice ${first_slice + 1}`;
  return entry(
    viewer,
    number,
    `revision ${number}`,
    el(
      "span",
      {},
      `${number}. ${note || "Saved"} `,
      !applied && el("span", { className: "badge warning" }, "Set aside"),
    ),
    el("small", {}, when(created_at), slice_count > 0 && ` · ${slices}`),
  );
}

/** @param {Viewer} viewer */
export function showHistory(viewer) {
  const [panel, list, older] = [byId("history", HTMLDetailsElement), byId("revisions"), byId("older")];
  let [pages, latestRequest] = [0, 0];
  /** @param {number} page */
  const load = async (page) => {
    if (!panel.open || !viewer.ready || !viewer.reading.id) return;
    const request = ++latestRequest;
    const { results, next } = await api("GET", `/api/readings/${viewer.reading.id}/revisions/?page=${page}`);
    if (request !== latestRequest) return;
    if (page === 1)
      fill(
        list,
        entry(
          viewer,
          0,
          "the original proposal",
          el("span", {}, "Original proposal"),
          el("small", {}, "Before any edit"),
        ),
      );
    list.append(...results.map((/** @type {Record<string, any>} */ revision) => entryFor(viewer, revision)));
    pages = page;
    older.hidden = !next;
  };
  const refresh = () => attempt(() => load(1));
  panel.addEventListener("toggle", () => refresh().then(() => panel.scrollIntoView({ block: "nearest" })));
  viewer.on("saved reading", refresh);
  older.addEventListener("click", () => attempt(() => load(pages + 1)));
  const run = () => (panel.open = !panel.open);
  viewer.addCommand({ id: "history", label: "History", key: "Shift+H", group: "Scan", run });
}
