/** Switching between a scan's sequences, and showing them side by side. */

import { byId, el, fill } from "../../lib/dom.js";

/** @param {import("../viewer.js").Viewer} viewer */
export function addSequences(viewer) {
  const { sequences, preferences } = viewer;
  if (sequences.length === 1) return;
  const select = byId("sequences", HTMLSelectElement);
  fill(select, ...sequences.map(({ name }) => el("option", {}, name)));
  /** @param {number} by */
  const turn = (by) => () => viewer.open(sequences[(viewer.sequence.number + by + sequences.length) % sequences.length]);
  const commands = [
    { id: "next-sequence", label: "Next sequence", key: "0", run: turn(1) },
    { id: "previous-sequence", label: "Previous sequence", key: "9", run: turn(-1) },
    {
      id: "side-by-side",
      label: "Sequences side by side",
      key: "8",
      icon: "M3 5h8v14H3zM13 5h8v14h-8z",
      run: () => viewer.showSideBySide(viewer.arrangement !== "sequences"),
    },
  ];
  for (const command of commands) viewer.addCommand({ ...command, group: "Display" });
  const show = () => {
    select.selectedIndex = viewer.sequence.number;
    byId("side-by-side").ariaPressed = String(viewer.arrangement === "sequences");
  };
  show();
  viewer.on("arranged", () => {
    show();
    preferences.write({ sequence: viewer.sequence.number, sideBySide: viewer.sideBySide });
  });
  select.addEventListener("change", () => {
    viewer.open(sequences[select.selectedIndex]);
    select.blur(); // The keys go back to the image.
  });
}
