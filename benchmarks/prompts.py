"""3D objects from a box, a click or five gestures, with no training, and against stock SAM 2.1 tiny.

First gestures go through `segment --prompts`. Further ones go to the tracker, as the viewer's do.
"""

import csv
import json
from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.harness.installation import Installation
from benchmarks.marked_objects import ENDING, GROUPS, SEED, MarkedObject, objects_of
from benchmarks.places import scratch_folder
from benchmarks.stock_sam import StockSam
from benchmarks.stopwatch import shown, timed
from imaging.metrics.overlap import dice
from imaging.readers.single import read_mask
from models_zoo.prompts.gestures import Prompt
from models_zoo.prompts.outline import Outline
from models_zoo.prompts.regions import Region
from models_zoo.prompts.sam import Sam, load_sam
from models_zoo.prompts.simulated_gestures import click_on_largest_3d_error
from models_zoo.prompts.tracker import Tracker

FURTHER_CLICKS = 4
# Of each group.
STOCK_OBJECTS = 2
# An object's mask, and the number of the sequence that it was outlined on.
Answer = tuple[Region, int]


def measure() -> dict[str, Any]:
    objects, sam = {group: objects_of(group) for group in GROUPS}, load_sam(None)
    by_group: dict[str, Any] = {}
    boxed: dict[MarkedObject, Answer] = {}
    for group, members in objects.items():
        boxed |= segmented({each: each.box for each in members})
        by_group |= shown(
            {
                group: {
                    "objects": len(members),
                    "one_box_dice": fmean(_dice(boxed[each][0], each) for each in members),
                    "five_gesture_dice": fmean(_dice(corrected(sam, each, *boxed[each]), each) for each in members),
                }
            }
        )
    clicked = segmented({each: each.click for each in objects["nodules"]})
    figures = {key: fmean(each[key] for each in by_group.values()) for key in ("one_box_dice", "five_gesture_dice")}
    figures["nodule_click_dice"] = fmean(_dice(mask, each) for each, (mask, _) in clicked.items())
    rng = np.random.default_rng(SEED)
    sample = [members[n] for members in objects.values() for n in rng.permutation(len(members))[:STOCK_OBJECTS]]
    return shown(figures) | {"by_group": by_group} | against_stock(sam, {each: boxed[each][1] for each in sample})


def segmented(prompts: dict[MarkedObject, Prompt]) -> dict[MarkedObject, Answer]:
    """A scan's objects share one run, as in a user's table, so where they overlap one of them loses."""
    labels, counts = {}, Counter[str]()
    with scratch_folder() as scratch:
        table, out = scratch / "prompts.csv", scratch / "out"
        with table.open("w") as file:
            writer = csv.writer(file)
            writer.writerow(["case", "label", "x", "y", "z", "x2", "y2", "z2"])
            for each, prompt in prompts.items():
                counts[each.case] += 1
                labels[each] = counts[each.case]
                points = each.volume.grid.positions([(prompt.slice_index, *point) for point in prompt.points])
                writer.writerow([each.case, labels[each], *points.ravel().round(4)])
        files = dict.fromkeys(path for each in prompts for path in each.files)
        done = Installation(scratch / "home").run("segment", *files, "--out", out, "--prompts", table, "--json")
        results = {scan["name"]: scan["objects"] for scan in json.loads(done.stdout)["scans"]}
        return {
            each: (
                read_mask(out / "objects" / f"{each.case}{ENDING}", each.volume.grid) == label,
                results[each.case][label - 1]["sequence"] - 1,
            )
            for each, label in labels.items()
        }


def corrected(sam: Sam, marked: MarkedObject, mask: Region, sequence: int) -> Region:
    """Every click is kept, even one that did harm."""
    tracker, gestures = Tracker(sam, marked.volume, sequence), [marked.box]
    for _ in range(FURTHER_CLICKS):
        if click := click_on_largest_3d_error(mask, marked.truth, marked.volume.grid.spacing_mm):
            *_, outline = tracker.answer(click, Outline.of(mask), gestures)
            mask, gestures = outline.whole(mask.shape), [*gestures, click]
    return mask


def against_stock(sam: Sam, sequences: dict[MarkedObject, int]) -> dict[str, Any]:
    """Loading is not timed, and neither side has embeddings from before."""

    def ours(each: MarkedObject) -> Region:
        *_, outline = Tracker(sam, each.volume, sequences[each]).answer(each.box)
        return outline.whole(each.truth.shape)

    stock, found = StockSam(sam), defaultdict(list)
    for each, sequence in sequences.items():
        runs = {"our": timed(ours, each), "sam": timed(stock.outline, each.volume.sequences[sequence], each.box)}
        for side, (seconds, mask) in runs.items():
            found[f"{side}_seconds"].append(seconds)
            found[f"{side}_dice"].append(_dice(mask, each))
    means = {key: fmean(values) for key, values in found.items()}
    return {
        "object_vs_sam": means["sam_seconds"] / means["our_seconds"],
        "sam_sample": {"objects": len(sequences), **means},
    }


def _dice(mask: Region, marked: MarkedObject) -> float:
    return dice(mask.astype(np.uint8), marked.truth.astype(np.uint8), 1)
