"""Noticing that the click network is too sure of a lesion to let a reader remove it."""

import numpy as np

from imaging.masks import Mask
from models_zoo.prompts.gestures import Gesture, Prompt

LEAST_SHARE_REMOVED = 0.5


def resisted_removal(before: Mask, after: Mask, prompt: Prompt, spacing_mm: tuple[float, float]) -> bool:
    """Whether a click that removes left most of the disc that reaches from it to the nearest contour.

    A reader aims at the middle of an error, so the error is at least that large.
    """
    if prompt.add or prompt.gesture != Gesture.CLICK:
        return False
    down_mm, across_mm = (
        (np.arange(size, dtype=np.float32) - at) * mm
        for size, at, mm in zip(before.shape, prompt.points[0], spacing_mm, strict=True)
    )
    squared_mm = down_mm[:, None] ** 2 + across_mm**2
    disc = squared_mm < squared_mm.min(where=before != prompt.label, initial=np.inf)
    return bool(np.count_nonzero(after[disc] != prompt.label) < LEAST_SHARE_REMOVED * np.count_nonzero(disc))
