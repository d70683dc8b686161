/** Small scans for the tests, and masks written as pictures. */

import { Edit } from "../../../frontend/static/js/viewer/core/edit.js";
import { Geometry } from "../../../frontend/static/js/viewer/core/geometry.js";
import { LABEL, Marks } from "../../../frontend/static/js/viewer/core/marks.js";
import { Plane } from "../../../frontend/static/js/viewer/core/plane.js";
import { Runs } from "../../../frontend/static/js/viewer/core/runs.js";
import { wholeBox } from "../../../frontend/static/js/viewer/core/seen.js";

/** An axial scan of 1 mm voxels, unless `grid` says otherwise. */
export function scanOf(shape, { depths = [...Array(shape[0]).keys()], ...grid } = {}) {
  const geometry = new Geometry(shape, {
    origins: depths.map((depth) => [0, 0, -depth]),
    slice_step: [0, 0, -(depths.at(-1) / (shape[0] - 1) || 1)],
    row_step: [0, 1, 0],
    column_step: [1, 0, 0],
    ...grid,
  });
  const marks = new Marks(shape, ["lungs", "lesions"], 0); // So few stay expanded that every test drops some.
  const change = (action, byReader) => {
    const edit = new Edit(marks, "", byReader);
    action(edit);
    edit.close();
    return edit;
  };
  return {
    geometry,
    marks,
    change,
    planes: [0, 1, 2].map((axis) => new Plane(geometry, axis)),
    put: (index, text, layer = "lesions") => marks.load({ layer, index, runs: Runs.of(bytesOf(text)) }),
    picture: (index) => pictureOf(marks.slice("lesions", index), shape[2]),
    confirm: (index) =>
      change((edit) => marks.layers.forEach((layer) => edit.confirm(layer, index, wholeBox(shape), true))),
  };
}

/** Rows are separated by spaces, and "." is background. */
export const bytesOf = (text) => Uint8Array.from(text.replaceAll(" ", ""), (sign) => (sign === "." ? 0 : Number(sign)));

export const pictureOf = (bytes, width) =>
  Array.from(bytes, (mark, at) => (at > 0 && at % width === 0 ? " " : "") + (mark & LABEL || ".")).join("");

/** Seeded whole numbers below a limit. */
export function randomFrom(seed) {
  return (limit) => (seed = (seed * 48271) % 2147483647) % limit;
}

/** A region as 0 and 1, slice after slice. */
export function voxelsOf(region) {
  const columns = region.shape[2];
  const voxels = Array(region.lines * columns).fill(0);
  region.eachRun((line, start, end) => voxels.fill(1, line * columns + start, line * columns + end));
  return voxels;
}
