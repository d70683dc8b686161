import assert from "node:assert/strict";
import test from "node:test";
import { WorkClock } from "../../../frontend/static/js/viewer/core/clock.js";

/** The spans, in seconds, after calls such as ["input", 3]. */
function spansAfter(...calls) {
  const spans = new Set();
  const clock = new WorkClock((span) => spans.add(span));
  for (const [method, seconds] of calls) clock[method](seconds * 1000);
  return [...spans].map(({ start, end }) => [start / 1000, end / 1000]);
}

test("the clock stops a minute after the last input, and starts again with the next", () => {
  const spans = spansAfter(["input", 0], ["input", 50], ["tick", 100], ["tick", 200], ["input", 300], ["stop", 305]);
  assert.deepEqual(spans, [
    [0, 110],
    [300, 305],
  ]);
});

test("a night's sleep without any tick is not counted", () => {
  assert.deepEqual(spansAfter(["input", 0], ["input", 30_000], ["tick", 30_001]), [
    [0, 60],
    [30_000, 30_001],
  ]);
});

test("a stopped clock counts nothing", () => {
  assert.deepEqual(spansAfter(["input", 0], ["stop", 5], ["tick", 20]), [[0, 5]]);
});

test("setting the computer's time back takes nothing away", () => {
  assert.deepEqual(spansAfter(["input", 100], ["tick", 110], ["tick", 40]), [[100, 110]]);
});

test("long work is cut into spans that meet", () => {
  const calls = Array.from({ length: 14 }, (_, step) => [
    ["input", step * 50],
    ["tick", step * 50],
  ]).flat();
  assert.deepEqual(spansAfter(...calls), [
    [0, 600],
    [600, 650],
  ]);
});
