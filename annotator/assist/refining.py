"""Answering a gesture on its own slice, in the interactive worker."""

from dataclasses import replace
from typing import Any
from weakref import WeakSet

import numpy as np

from active_learning.in_scan.objects import Objects
from annotator.annotation.marks import read_marks, saved_slices
from annotator.annotation.models import Reading
from annotator.assist.loaded import open_for_gestures
from annotator.assist.tracking import tracking
from imaging.layers import Layer
from imaging.masks import UNSURE, Mask, labels_of, pack_slice, unpack_slice
from models_zoo.prompts.gestures import Gesture, Prompt, slice_shape

_warmed: WeakSet[Objects] = WeakSet()


def refine(reading: Reading, layer: Layer, refinement: dict[str, Any]) -> dict[str, Any]:
    """See `RefinedSerializer`. `refinement` is what `RefinementSerializer` validated."""
    shape, place = reading.scan.grid.shape, {key: refinement[key] for key in ("axis", "index")}
    *earlier, prompt = (prompt_of(gesture | place, shape) for gesture in (*refinement["earlier"], refinement))
    labels = labels_of(unpack_slice(refinement["labels"], slice_shape(shape, prompt.axis)))
    objects, prompt = open_for_gestures(reading, layer), _as_meant(prompt, labels)
    if refinement["or_object"]:
        refined, is_object = objects.on_slice(labels, prompt, earlier, tracks=tracking.sam is not None)
    else:
        refined, is_object = objects.scan.refine(labels, prompt, earlier), False
    return {
        "index": prompt.slice_index,
        "labels": pack_slice(refined),
        "object_label": prompt.label if is_object else None,
    }


def warm(reading: Reading, layer: Layer) -> None:
    """Answer a click in vain, so that the reader's first is as quick as the rest, and learn which way answers best."""
    objects = open_for_gestures(reading, layer)
    slices, rows, columns = reading.scan.grid.shape
    click = Prompt(Gesture.CLICK, slices // 2, ((rows // 2, columns // 2),), label=layer.values[0])
    if objects not in _warmed:
        _warmed.add(objects)
        objects.scan.refine(np.zeros((rows, columns), dtype=np.uint8), click)
    confirmed = saved_slices(reading, layer).filter(any_confirmed=True)
    if tracking.sam and objects.scan.has_click_network(click) and objects.wants_trials and confirmed.exists():
        objects.compare_on(objects.tracker(tracking.sam), read_marks(reading, layer))


def prompt_of(gesture: dict[str, Any], shape: tuple[int, int, int]) -> Prompt:
    points = tuple((row, column) for row, column in gesture["points"])
    kind = Gesture(gesture["gesture"])
    prompt = Prompt(kind, gesture["index"], points, gesture["add"], gesture["label"], gesture["axis"])
    prompt.require_inside(shape)
    return prompt


def _as_meant(prompt: Prompt, labels: Mask) -> Prompt:
    """A removal that touches none of the active label is aimed at the label that it does touch."""
    if prompt.add:
        return prompt
    touched = labels[prompt.footprint(labels.shape) & (labels != 0) & (labels != UNSURE)]
    if touched.size == 0 or prompt.label in touched:
        return prompt
    return replace(prompt, label=int(np.bincount(touched).argmax()))
