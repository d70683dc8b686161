import assert from "node:assert/strict";
import test from "node:test";
import { CHUNK, OTHERS_BYTES, wantedChunks } from "../../../frontend/static/js/viewer/core/chunks.js";
import { greyTable } from "../../../frontend/static/js/viewer/core/shading.js";
import { ABDOMEN, LUNG, openingWindow, presetFor } from "../../../frontend/static/js/viewer/core/windows.js";
import { Sequence } from "../../../frontend/static/js/viewer/sequence.js";

const sequenceOf = (details) => new Sequence({ shape: [2, 1, 5], sequences: [details] }, 0, ABDOMEN, () => {});

test("a project opens in the window that its labels' meanings agree on", () => {
  const nameFor = (roles, recipe = "general") => presetFor([{ recipe, labels: roles.map((role) => ({ role })) }]).name;
  const projects = [["nodule"], ["liver", "tumor"], ["liver", "spleen"], ["brain"], ["left_ventricle"], [""]];
  assert.deepEqual(projects.map((roles) => nameFor(roles)), ["Lung", "Liver", "Abdomen", "Brain", "Mediastinum", "Abdomen"]);
  assert.equal(nameFor(["lesion"], "lung_lesions"), "Lung");
});

test("the grey table follows the window wherever it lies among the 16-bit values", () => {
  for (const [level, width] of [[40, 400], [-600, 151], [-30000.4, 9000.5], [30000, 9000], [0, 200000], [-50000, 10], [50000, 10]]) {
    const table = greyTable(level, width);
    for (let value = -32768; value < 32768; value += 7) {
      const grey = Math.min(Math.max((value - level) / width + 0.5, 0), 1) * 255;
      assert.ok(Math.abs((table[value & 0xffff] & 0xff) - grey) <= 0.501, `${value} in ${width}/${level}`);
    }
  }
});

test("small values get a window, steps and a tolerance of their own size", () => {
  const { settings, step } = sequenceOf({ unit: "", slope: 5e-8, intercept: 0.0016, window: [0.0002, 0.0028] });
  assert.ok(Math.abs(step - 1e-5) < 1e-12);
  assert.deepEqual([settings.width, settings.level, settings.tolerance], [0.0026, 0.0015, 0.00026]);
});

test("limits include both their ends, and allow nothing in a slice that has not arrived", () => {
  const sequence = sequenceOf({ unit: "HU", slope: 1, intercept: 0, window: [0, 1] });
  sequence.voxels.slices[0] = Int16Array.of(-701, -700, -300, -299, -500);
  sequence.set({ limited: true, lowest: -700, highest: -300 });
  assert.deepEqual([0, 1, 2, 3, 4].filter((at) => sequence.allows(0, at)), [1, 2, 4]);
  sequence.set({ lowest: -40000 });
  assert.equal(sequence.allows(1, 0), false);
});

test("of four long phases one is held whole, and the others only around the reader's slice", () => {
  const chunks = wantedChunks({ shape: [1000, 512, 512], sequences: 4 }, { slice: 700, whole: 2, shown: [2] });
  const others = chunks.filter(({ sequence }) => sequence !== 2);
  assert.equal(chunks.length - others.length, 1000 / CHUNK);
  assert.ok(others.length * CHUNK * 512 * 512 * 2 <= OTHERS_BYTES);
  assert.deepEqual(others.filter(({ start }) => start === 696).map(({ sequence }) => sequence), [0, 1, 3]);
  assert.deepEqual([chunks[0].sequence, chunks[0].start], [2, 696]);
});

test("the window that a lead has set overrules the labels'", () => {
  const lungs = [{ recipe: "lungs", labels: [] }];
  assert.deepEqual(openingWindow(lungs, { window_width: 700, window_level: 0 }), { width: 700, level: 0 });
  assert.equal(openingWindow(lungs, { window_width: null, window_level: null }), LUNG);
});
