"""What taking every offer of better proposals does to the slices that a simulated reader has not touched."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from active_learning.in_scan.open_scan import OpenScan
from active_learning.simulation.click_trials import labelled_slices
from imaging.masks import Mask, confirm
from imaging.metrics.overlap import dice

# The slices that are confirmed before each request for an update.
Rounds = list[list[int]]

HARMFUL_LOSS = 0.02
SWEEP_ROUNDS = 6


@dataclass(frozen=True)
class Outcome:
    """The Dice of the untouched slices `before` and `after` a round, and that of the `proposal` they began with."""

    offered: bool
    proposal: float
    before: float
    after: float

    @property
    def harmful(self) -> bool:
        return self.before - self.after > HARMFUL_LOSS


def take_updates(
    helper: OpenScan, proposal: Mask, truth: Mask, rounds: Rounds, drawn: Callable[[Mask], Mask] = lambda plane: plane
) -> list[Outcome]:
    """`drawn` gives what the reader makes of a slice's truth."""
    marks, untouched, outcomes = proposal.copy(), np.ones(len(truth), dtype=bool), []
    helper.learn(marks)  # As when a scan opens. With nothing confirmed, it forgets any earlier reading.
    for indices in rounds:
        for index in indices:
            marks[index], untouched[index] = confirm(drawn(truth[index])), False
        before, after = marks[untouched], helper.learn(marks)[untouched]
        scores = (dice(mask, truth[untouched]) for mask in (proposal[untouched], before, after))
        outcomes.append(Outcome(not np.array_equal(before, after), *scores))
        marks[untouched] = after
    return outcomes


def harmful_share(outcomes: Iterable[Outcome]) -> float | None:
    """Of the updates that were offered. None if there were none."""
    harmful = [outcome.harmful for outcome in outcomes if outcome.offered]
    return round(float(np.mean(harmful)), 4) if harmful else None


def head_to_feet(truth: Mask, most_rounds: int = SWEEP_ROUNDS) -> Rounds:
    """Every slice in turn, with updates asked for at even steps from the first labelled slice to the last but one."""
    labelled = labelled_slices(truth)
    last = max(labelled[0], labelled[-1] - 1)
    ends = np.unique(np.linspace(labelled[0], last, most_rounds).round().astype(int)) + 1
    return [part.tolist() for part in np.split(np.arange(ends[-1]), ends[:-1])]


def feet_to_head(truth: Mask, most_rounds: int = SWEEP_ROUNDS) -> Rounds:
    return [[len(truth) - 1 - index for index in part] for part in head_to_feet(truth[::-1], most_rounds)]


def through_labels(truth: Mask, *rounds: Sequence[float]) -> Rounds:
    """The slices that lie these fractions of the way through those with labels."""
    labelled = labelled_slices(truth)
    return [[labelled[round(fraction * (len(labelled) - 1))] for fraction in fractions] for fractions in rounds]


def eroded(plane: Mask) -> Mask:
    return plane * ndimage.binary_erosion(plane)


def dilated(plane: Mask) -> Mask:
    return np.where(plane, plane, ndimage.grey_dilation(plane, footprint=ndimage.generate_binary_structure(2, 1)))


def without_smallest(plane: Mask) -> Mask:
    """A slice on which the reader overlooked the smallest of several lesions."""
    pieces, count = ndimage.label(plane)
    return plane * (pieces != 1 + np.bincount(pieces.ravel())[1:].argmin()) if count > 1 else plane
