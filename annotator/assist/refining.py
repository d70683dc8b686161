"""Answering gestures, in the interactive worker."""

from dataclasses import replace
from typing import Any
from weakref import WeakSet

import numpy as np
import torch

from active_learning.in_scan.open_scan import OpenScan
from annotator.annotation.models import Reading
from annotator.assist.loaded import open_layer
from imaging.layers import Layer
from imaging.masks import UNSURE, Mask, labels_of, pack_slice, unpack_slice
from models_zoo.prompts.gestures import Gesture, Prompt

_warmed: WeakSet[OpenScan] = WeakSet()


def refine(reading: Reading, layer: Layer, refinement: dict[str, Any]) -> bytes:
    """One slice's packed labels after a gesture. `refinement` is what `RefinementSerializer` validated."""
    shape = reading.scan.grid.shape
    *earlier, prompt = (
        _prompt(gesture, refinement["index"], shape) for gesture in (*refinement["earlier"], refinement)
    )
    labels = labels_of(unpack_slice(refinement["labels"], shape[1:]))
    return pack_slice(_for_gestures(reading, layer).refine(labels, _as_meant(prompt, labels), earlier))


def warm(reading: Reading, layer: Layer) -> None:
    """Load the model and answer a click in vain, so that the reader's first is as quick as the rest."""
    if (scan := _for_gestures(reading, layer)) not in _warmed:
        _warmed.add(scan)
        slices, rows, columns = reading.scan.grid.shape
        click = Prompt(Gesture.CLICK, slices // 2, ((rows // 2, columns // 2),), label=layer.values[0])
        scan.refine(np.zeros((rows, columns), dtype=np.uint8), click)


def _for_gestures(reading: Reading, layer: Layer) -> OpenScan:
    # While training holds the other cores, a second thread would only be waited for.
    torch.set_num_threads(1)
    return open_layer(reading, layer)


def _prompt(gesture: dict[str, Any], index: int, shape: tuple[int, int, int]) -> Prompt:
    points = tuple((row, column) for row, column in gesture["points"])
    prompt = Prompt(Gesture(gesture["gesture"]), index, points, gesture["add"], gesture["label"])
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
