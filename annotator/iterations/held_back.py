"""Confirmed slices that a model is kept from, to measure it on while its layer has no validation patient."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from annotator.annotation.marks import saved_slices
from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import truth_mask
from annotator.iterations.in_use import learned_patients
from annotator.iterations.models import ModelVersion
from imaging.layers import Layer
from imaging.masks import IGNORE, Mask
from models_zoo.example import Example

MOST_SCANS = 3
ONE_IN = 6

# By scan id, slice indices.
HeldBack = dict[int, list[int]]


def hold_back(layer: Layer, parts: Sequence[ReadingLayer], version: ModelVersion | None) -> HeldBack:
    """Slices of the scans worked on last, none of which `version`, the model in use, has learned from.

    What it was kept from stays held back, so that training again on the same work needs no new slices.
    """
    learned = {row.scan_id: row for row in version.learned_truths.select_related("reading")} if version else {}
    known = set(learned_patients(version).values_list("pk", flat=True)) if version else set()
    of_layer = [part for part in parts if part.layer_id == layer.id]
    held: HeldBack = {}
    for part in sorted(of_layer, key=lambda part: part.reading.edited_at or part.reading.opened_at, reverse=True):
        if len(held) == MOST_SCANS:
            break
        row = learned.get(part.scan_id)
        if row is None and part.scan.patient_id in known:
            continue
        before = saved_slices(row.reading, layer, row.revision).filter(any_confirmed=True) if row else None
        used = set(before.values_list("index", flat=True)) if before is not None else set()
        if indices := choose_slices(truth_mask(part, layer), used, row.held_back if row else []):
            held[part.scan_id] = indices
    return held


def choose_slices(truth: Mask, used: Collection[int], held_before: Collection[int]) -> list[int]:
    """One run from the middle of the new slices with a label, and some without. Scattered ones would be too easy."""
    confirmed = [index for index, plane in enumerate(truth) if plane.min() != IGNORE]
    new = [index for index in confirmed if index not in used]
    labelled = [index for index in new if ((truth[index] != 0) & (truth[index] != IGNORE)).any()]
    count = max(min(2, len(labelled) // 2), len(labelled) // ONE_IN)
    run = labelled[(len(labelled) - count) // 2 :][:count]
    empty = sorted(set(new) - set(labelled))[ONE_IN // 2 :: ONE_IN] if run else []
    return sorted({*run, *empty, *(index for index in held_before if index in confirmed)})


def restricted(example: Example, held: Mapping[str, HeldBack], *, to_held_back: bool) -> Example:
    """The example with only the slices that are held back in each layer, or with only the others."""

    def truth(name: str) -> Mask | None:
        mask = example.truth(name)
        if mask is not None:
            is_held = np.isin(np.arange(len(mask)), held.get(name, {}).get(int(example.name), []))
            mask[is_held != to_held_back] = IGNORE
        return mask

    return replace(example, truth=truth)
