"""Limiting an update of the untouched slices to what the reader's corrections are evidence for.

A network that has learned from a few slices is often right near them and wrong elsewhere. So an update:

- changes only voxels about which the belief is clear;
- removes from the proposal only near where the reader has removed from it;
- adds, removes and relabels about the share of the mask that the reader has just had to, the clearest voxels first.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from active_learning.in_scan.belief import Belief
from active_learning.in_scan.weighing import typical_area
from imaging.masks import CONFIRMED, IGNORE, Mask, labels_of, truth_of

# How far past one half a probability must be.
MARGIN = 0.05
# A model's false findings are more often one of a kind than those of other proposers.
REMOVAL_REACH_MM, MODEL_REMOVAL_REACH_MM = 20.0, 12.0
# When changes are ranked, this distance from the nearest confirmed slice counts as much as a whole unit of probability.
RANKING_MM = 200.0
ADDED, REMOVED, RELABELLED = KINDS = range(3)


def kinds_of(before: Mask, after: Mask) -> NDArray[np.intp]:
    """What happens to voxels whose labels differ."""
    return np.where(before == 0, ADDED, np.where(after == 0, REMOVED, RELABELLED))


@dataclass(frozen=True)
class Changes:
    """The voxels of one slice that the belief would change: their flat offsets, new labels, kinds and ranks."""

    offsets: NDArray[np.intp]
    labels: Mask
    kinds: NDArray[np.intp]
    scores: NDArray[np.float32]


class Updates:
    """The labels on offer for one reading, which began from `proposal`.

    Each correction is evidence for one update. An update that is not taken stays on offer, and the next adds to it.
    If updates were taken before this object was made, as before a restart, the corrections so far count as used.
    """

    def __init__(self, proposal: Mask) -> None:
        self._proposal, self._is_new = proposal, True
        self._forget()

    def _forget(self) -> None:
        # What is on offer for an untouched slice, and the truth that has been used as evidence for a confirmed one.
        self._expected = self._proposal.copy()
        self._checksums: dict[int, int] = {}
        self._known: dict[int, int] = {}

    def offer(self, belief: Belief, marks: Mask, untouched: Sequence[int]) -> Mask:
        """Labels for the whole scan, which are those of `marks` but on the `untouched` slices."""
        known = {index: int(np.count_nonzero(truth_of(marks[index]) != IGNORE)) for index in belief.learned}
        withdrawn = any(known.get(index, 0) < count for index, count in self._known.items())
        if withdrawn:
            self._forget()
        self._known = known
        for index in untouched:
            if self._checksums.get(index) != (checksum := zlib.crc32(np.ascontiguousarray(marks[index]).data)):
                self._checksums[index], self._expected[index] = checksum, labels_of(marks[index])
        allowances = self._use_evidence(marks, untouched)
        if self._is_new and any((self._expected[index] != self._proposal[index]).any() for index in untouched):
            allowances = []
        self._is_new = False
        if known and untouched and (withdrawn or any(allowances)):
            self._update(belief, marks, untouched, allowances, withdrawn)
        labels = labels_of(marks)
        labels[untouched] = self._expected[untouched]
        return labels

    def _use_evidence(self, marks: Mask, untouched: Sequence[int]) -> list[float]:
        """How many voxels may be added, removed and relabelled, by the corrections made since the last update.

        The share that was corrected is counted as if a typical slice had been found right too, so that one which
        holds little says little.
        """
        areas = np.array([np.count_nonzero(plane) for plane in self._expected], dtype=float)
        corrected, checked = np.zeros(len(KINDS)), typical_area(areas)
        for index in self._known:
            truth, expected = truth_of(marks[index]), self._expected[index]
            if (wrong := (truth != IGNORE) & (truth != expected)).any():
                corrected += np.bincount(kinds_of(expected[wrong], truth[wrong]), minlength=len(KINDS))
                checked += np.count_nonzero(expected[truth != IGNORE])
                expected[wrong] = truth[wrong]
        rest = areas[untouched].sum()
        return [_allowance(count, checked, rest) for count in corrected]

    def _update(
        self, belief: Belief, marks: Mask, untouched: Sequence[int], allowances: list[float], withdrawn: bool
    ) -> None:
        """Once a confirmation is `withdrawn`, going back to the proposal needs no evidence."""
        near_removal = self._near_removal(belief, marks)
        changes = {index: self._changes(belief, index, near_removal) for index in untouched}
        kinds = np.concatenate([each.kinds for each in changes.values()])
        scores = np.concatenate([each.scores for each in changes.values()])
        bars = np.array([_bar(scores[kinds == kind], allowances[kind]) for kind in KINDS])
        for index, each in changes.items():
            taken = each.scores > bars[each.kinds]
            if withdrawn:
                taken |= each.labels == self._proposal[index].flat[each.offsets]
            self._expected[index].flat[each.offsets[taken]] = each.labels[taken]

    def _changes(self, belief: Belief, index: int, near_removal: Callable[[int], NDArray[np.bool_]]) -> Changes:
        view, before, after = belief.view, self._expected[index], belief.labels(index)
        offsets = np.flatnonzero(before != after)
        kinds, margins = kinds_of(before.flat[offsets], after.flat[offsets]), np.zeros(before.shape, np.float32)
        if offsets.size:
            margins[view.box] = view.enlarged(belief.probability[index][None])[0] - 0.5
        scores = np.where(kinds == REMOVED, -1, 1).astype(np.float32) * margins.flat[offsets]
        supported = scores > MARGIN
        if (from_proposal := supported & (kinds == REMOVED) & (self._proposal[index].flat[offsets] != 0)).any():
            supported[from_proposal] = near_removal(index).flat[offsets[from_proposal]]
        scores -= np.abs(view.depths_mm[belief.learned] - view.depths_mm[index]).min() / RANKING_MM
        return Changes(offsets[supported], after.flat[offsets[supported]], kinds[supported], scores[supported])

    def _near_removal(self, belief: Belief, marks: Mask) -> Callable[[int], NDArray[np.bool_]]:
        """For a slice, the voxels within reach of something that the reader removed from the proposal."""
        view, reach_mm = belief.view, MODEL_REMOVAL_REACH_MM if belief.from_model else REMOVAL_REACH_MM
        pixel_mm = np.multiply(view.volume.grid.spacing_mm[1:], view.box_shape) / view.shape

        @cache
        def in_plane_mm(index: int) -> NDArray[np.float64]:
            removed = view.coverage((marks[index] == CONFIRMED) & (self._proposal[index] != 0)).numpy() > 127
            return ndimage.distance_transform_edt(~removed, pixel_mm) if removed.any() else np.full(view.shape, np.inf)

        def near(index: int) -> NDArray[np.bool_]:
            within, voxels = np.zeros(view.shape, dtype=bool), np.zeros(marks.shape[1:], dtype=bool)
            for other in belief.learned:
                if (gap_mm := abs(view.depths_mm[other] - view.depths_mm[index])) < reach_mm:
                    within |= in_plane_mm(other) < math.sqrt(reach_mm**2 - gap_mm**2)
            voxels[view.box] = view.enlarged(torch.from_numpy(within)[None])[0] > 0.5
            return voxels

        return near


def _allowance(corrected: float, checked: float, rest: float) -> float:
    """There is nothing to protect if the `rest` is empty, or if the mask was wrong by as much as it held."""
    if not corrected:
        return 0.0
    return rest * corrected / (checked - corrected) if rest and corrected < checked else math.inf


def _bar(scores: NDArray[np.float32], allowance: float) -> float:
    """The score that no more than `allowance` of them exceed."""
    return -math.inf if allowance >= len(scores) else float(-np.partition(-scores, int(allowance))[int(allowance)])
