"""Limiting an update of the untouched slices to what the reader's corrections are evidence for.

A network that has learned from a few slices is often right near them and wrong elsewhere. So an update:

- changes only voxels about which the belief is clear;
- removes from the proposal only near where the reader has removed from it;
- adds to a model's proposal only near where the reader has added to it, and farther the more was missing there;
- adds, removes and relabels about the share of the mask that the reader has just had to, the clearest voxels first.
"""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from active_learning.in_scan.belief import Belief
from active_learning.in_scan.weighing import typical_area
from imaging.masks import IGNORE, Mask, labels_of, truth_of

# How far past one half a probability must be.
MARGIN = 0.05
# How far a correction reaches, and how much farther an addition does for each unit of the odds of having to add.
REACH_MM, FARTHER_MM = 20.0, 60.0
# When changes are ranked, this distance from the nearest confirmed slice counts as much as a whole unit of probability.
RANKING_MM = 200.0
ADDED, REMOVED, RELABELLED = KINDS = range(3)

# For a slice, the voxels that one kind of change may reach.
Reach = Callable[[int], NDArray[np.bool_]]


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
        odds = self._use_evidence(marks, untouched)
        if self._is_new and any((self._expected[index] != self._proposal[index]).any() for index in untouched):
            odds = [0.0] * len(KINDS)
        self._is_new = False
        if known and untouched and (withdrawn or any(odds)):
            self._update(belief, marks, untouched, odds, withdrawn)
        labels = labels_of(marks)
        labels[untouched] = self._expected[untouched]
        return labels

    def _use_evidence(self, marks: Mask, untouched: Sequence[int]) -> list[float]:
        """The odds of having to add, remove and relabel a voxel, by the corrections made since the last update.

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
        return [_odds(count, checked, areas[untouched].sum()) for count in corrected]

    def _update(
        self, belief: Belief, marks: Mask, untouched: Sequence[int], odds: list[float], withdrawn: bool
    ) -> None:
        """Once a confirmation is `withdrawn`, going back to the proposal needs no evidence."""
        reaches = {REMOVED: self._reach(belief, marks, REMOVED, REACH_MM)}
        # Far from the corrections, an adapted model mostly adds what the model was right to doubt.
        if belief.from_model and odds[ADDED] < math.inf:
            reaches[ADDED] = self._reach(belief, marks, ADDED, REACH_MM + FARTHER_MM * odds[ADDED])
        changes = {index: self._changes(belief, index, reaches) for index in untouched}
        rest = max(1, sum(int(np.count_nonzero(self._expected[index])) for index in untouched))
        kinds = np.concatenate([each.kinds for each in changes.values()])
        scores = np.concatenate([each.scores for each in changes.values()])
        bars = np.array([_bar(scores[kinds == kind], rest * odds[kind]) for kind in KINDS])
        for index, each in changes.items():
            taken = each.scores > bars[each.kinds]
            if withdrawn:
                taken |= each.labels == self._proposal[index].flat[each.offsets]
            self._expected[index].flat[each.offsets[taken]] = each.labels[taken]

    def _changes(self, belief: Belief, index: int, reaches: Mapping[int, Reach]) -> Changes:
        view, before, after = belief.view, self._expected[index], belief.labels(index)
        offsets = np.flatnonzero(before != after)
        kinds, margins = kinds_of(before.flat[offsets], after.flat[offsets]), np.zeros(before.shape, np.float32)
        if offsets.size:
            margins[view.box] = view.enlarged(belief.probability[index][None])[0] - 0.5
        scores = np.where(kinds == REMOVED, -1, 1).astype(np.float32) * margins.flat[offsets]
        supported = scores > MARGIN
        as_proposed = (self._proposal[index].flat[offsets] == 0) == (before.flat[offsets] == 0)
        for kind, reach in reaches.items():
            if (limited := supported & as_proposed & (kinds == kind)).any():
                supported[limited] = reach(index).flat[offsets[limited]]
        scores -= np.abs(view.depths_mm[belief.learned] - view.depths_mm[index]).min() / RANKING_MM
        return Changes(offsets[supported], after.flat[offsets[supported]], kinds[supported], scores[supported])

    def _reach(self, belief: Belief, marks: Mask, kind: int, reach_mm: float) -> Reach:
        """Around the reader's own changes of this `kind` to the proposal."""
        view = belief.view
        pixel_mm = np.multiply(view.volume.grid.spacing_mm[1:], view.box_shape) / view.shape

        @cache
        def in_plane_mm(index: int) -> NDArray[np.float64]:
            truth, proposed = truth_of(marks[index]), self._proposal[index]
            wrong = (truth != IGNORE) & (truth != proposed)
            changed = view.coverage(wrong & (kinds_of(proposed, truth) == kind)).numpy() > 127
            return ndimage.distance_transform_edt(~changed, pixel_mm) if changed.any() else np.full(view.shape, np.inf)

        def near(index: int) -> NDArray[np.bool_]:
            within, voxels = np.zeros(view.shape, dtype=bool), np.zeros(marks.shape[1:], dtype=bool)
            for other in belief.learned:
                if (gap_mm := abs(view.depths_mm[other] - view.depths_mm[index])) < reach_mm:
                    within |= in_plane_mm(other) < math.sqrt(reach_mm**2 - gap_mm**2)
            voxels[view.box] = view.enlarged(torch.from_numpy(within)[None])[0] > 0.5
            return voxels

        return near


def _odds(corrected: float, checked: float, rest: float) -> float:
    """There is nothing to protect if the `rest` is empty, or if the mask was wrong by as much as it held."""
    if not corrected:
        return 0.0
    return corrected / (checked - corrected) if rest and corrected < checked else math.inf


def _bar(scores: NDArray[np.float32], allowance: float) -> float:
    """The score that no more than `allowance` of them exceed."""
    return -math.inf if allowance >= len(scores) else float(-np.partition(-scores, int(allowance))[int(allowance)])
