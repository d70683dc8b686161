"""Where a correction is expected to gain most, and how good the scan's mask already is."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from active_learning.in_scan.belief import NOISE, Belief
from active_learning.in_scan.marked_slices import MarkedSlices
from active_learning.in_scan.review import Place, Review
from models_zoo.networks.scan_view import ScanView, resize

Emphasis = Callable[[int], NDArray[np.float32]]

MOST_PLACES = 20
# The share of a slice's errors that confirming another slice repairs, and the distance over which that fades.
REPAIRED, REPAIR_MM = 0.6, 6.0
PLACE_PIXELS = 21


def review(belief: Belief, marked: MarkedSlices, emphasis: Emphasis | None, learning: bool) -> Review:
    """`emphasis` weighs parts of a slice when ranking. `learning` says that corrections will reach their neighbours."""
    view = belief.view
    grid = view.volume.grid
    pixel_ml = grid.voxel_ml * np.prod(view.box_shape) / np.prod(view.shape)
    sums = np.zeros((4, len(pixel_ml)))
    for index in range(len(pixel_ml)):
        excess = _excess(belief, marked, index)
        weighed = _weighed(excess, view, index, emphasis)
        sums[:, index] = excess.relu().sum(), (-excess).relu().sum(), weighed.sum(), marked.shown[index].sum() / 255
    surplus_ml, missed_ml, weighed_ml, shown_ml = sums * pixel_ml
    doubt_ml = (surplus_ml + missed_ml) * surprise(belief)
    both_masks_ml = max(2 * shown_ml.sum() - surplus_ml.sum() + missed_ml.sum(), doubt_ml.sum(), 1e-6)
    places = [
        Place(
            index,
            _worst_part(_weighed(_excess(belief, marked, index), view, index, emphasis), view),
            min(1.0, float(gain_ml * surprise(belief) / both_masks_ml)),
        )
        for index, gain_ml in _ranked(weighed_ml, view.depths_mm, belief.learned, sorted(marked.truth), learning)
    ]
    return Review(places, doubt_ml.round(3).tolist(), float(1 - doubt_ml.sum() / both_masks_ml), belief.from_model)


def surprise(belief: Belief) -> float:
    """How many times more was wrong on the confirmed slices than expected, drawn towards 1 while they are few."""
    if not len(belief.checks):
        return 1.0
    expected, found = belief.checks.sum(axis=0)
    prior = expected / len(belief.checks) + 1
    return float((found + prior) / (expected + prior))


def _excess(belief: Belief, marked: MarkedSlices, index: int) -> Tensor:
    """By how much the mask on screen exceeds the belief, at each pixel that is still open."""
    excess = marked.shown[index] / 255 - belief.probability[index].float()
    return torch.nn.functional.hardshrink(excess, NOISE) * (1 - marked.settled[index] / 255)


def _weighed(excess: Tensor, view: ScanView, index: int, emphasis: Emphasis | None) -> Tensor:
    if emphasis is None or not excess.any():
        return excess.abs()
    factors = resize(torch.tensor(emphasis(index))[None, None], view.volume.grid.shape[1:])[..., *view.box]
    return excess.abs() * resize(factors, view.shape)[0, 0]


def _ranked(
    errors: NDArray[np.float64],
    depths_mm: NDArray[np.float64],
    learned: list[int],
    confirmed: list[int],
    learning: bool,
) -> list[tuple[int, float]]:
    """Slices with their gains, each chosen as if those before it had been put right."""
    repairs = np.exp(-np.abs(depths_mm[:, None] - depths_mm) / REPAIR_MM) * REPAIRED * learning
    # A correction does not reach past a confirmed slice.
    gap = np.searchsorted(confirmed, np.arange(len(errors)))
    for index in set(confirmed) - set(learned):
        errors = errors * (1 - repairs[index])
    repairs *= gap[:, None] == gap
    np.fill_diagonal(repairs, 1)
    ranked: list[tuple[int, float]] = []
    while len(ranked) < MOST_PLACES and errors.any():
        gains = repairs @ errors * (errors > 0)
        ranked.append((best := int(gains.argmax()), float(gains.max())))
        errors = errors * (1 - repairs[best])
    return ranked


def _worst_part(errors: Tensor, view: ScanView) -> tuple[int, int, int, int]:
    """The box, in voxels of the scan, around the densest patch of a slice's errors."""
    density = ndimage.uniform_filter(errors.numpy(), PLACE_PIXELS, mode="constant")
    patches, _ = ndimage.label(density >= 0.4 * density.max())
    spans = ndimage.find_objects(patches)[patches.flat[density.argmax()] - 1]
    scale, corner = np.divide(view.box_shape, view.shape), np.array([span.start for span in view.box])
    top, left = (corner + np.floor([span.start for span in spans] * scale)).astype(int).tolist()
    bottom, right = (corner + np.rint([span.stop for span in spans] * scale)).astype(int).tolist()
    return top, left, max(bottom, top + 1), max(right, left + 1)
