"""A simulated reader, who finishes a scan with the same help as a person in the browser.

The reference mask only answers what is on screen and scores the run; the app chooses where to look. The exception is
the two baselines in anatomical order, which are let off the slices that are empty in both masks.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from active_learning.in_scan.open_scan import OpenScan
from active_learning.simulation.effort import Effort, contour_to_draw_mm
from imaging.masks import CONFIRMED, IGNORE, Mask, confirm, labels_of
from imaging.metrics.overlap import dice
from models_zoo.prompts.gestures import Prompt
from models_zoo.prompts.simulated_gestures import click_on_largest_error

GOALS = (0.85, 0.90, 0.95)
CLICKS_A_SLICE = 3
# A reader in their stride does not stop for new proposals after every slice.
EAGER_SLICES, LATER_EVERY = 16, 3


def clicked(helper: OpenScan, labels: Mask, truth: Mask, index: int) -> Iterator[Mask]:
    """The slice after each click on its largest error, until there is none."""
    earlier: list[Prompt] = []
    while prompt := click_on_largest_error(labels, truth, index):
        labels = helper.refine(labels, prompt, earlier)
        earlier.append(prompt)
        yield labels


@dataclass
class SimulatedReading:
    """One reader's work on one scan. `reached` has the effort spent by the time the scan first met each goal.

    `estimates` pairs the app's estimate of the Dice with the true one, each time the reader asked where to go.
    """

    marks: Mask
    truth: Mask
    spacing_mm: tuple[float, float]
    on_slice: Callable[[], None] = lambda: None
    effort: Effort = field(default_factory=Effort)
    reached: dict[float, Effort] = field(default_factory=dict)
    estimates: list[tuple[float, float]] = field(default_factory=list)
    learning_seconds: list[float] = field(default_factory=list)

    def in_anatomical_order(self, helper: OpenScan | None) -> None:
        for index, (shown, wanted) in enumerate(zip(self.marks, self.truth, strict=True)):
            if self._score() >= GOALS[-1]:
                return
            if shown.any() or ((wanted != 0) & (wanted != IGNORE)).any():
                self._put_right(index, helper)
        self._score()

    def guided(self, helper: OpenScan, *, learning: bool) -> None:
        """Go where guided review says. With `learning`, take the new proposals that confirming a slice brings."""
        while True:
            review, score = helper.review(self.marks, learning=learning), self._score()
            self.estimates.append((review.estimated_dice, score))
            if score >= GOALS[-1]:
                return
            # When the app has no doubts left, the reader skims the rest.
            index = review.places[0].slice_index if review.places else self.marks.max(axis=(1, 2)).argmin()
            self._put_right(int(index), helper)
            if learning and (self.effort.slices <= EAGER_SLICES or self.effort.slices % LATER_EVERY == 0):
                began = time.perf_counter()
                proposal = helper.learn(self.marks)
                self.learning_seconds.append(time.perf_counter() - began)
                np.copyto(self.marks, proposal, where=self.marks < CONFIRMED)

    def _score(self) -> float:
        score = dice(labels_of(self.marks), self.truth)
        for goal in GOALS:
            if score >= goal:
                self.reached.setdefault(goal, self.effort)
        return score

    def _put_right(self, index: int, helper: OpenScan | None) -> None:
        """Click while that helps, undoing the click that does not; draw the rest; confirm the slice."""
        shown, wanted, clicks = self.marks[index], self.truth[index], 0
        for refined in clicked(helper, shown, wanted, index) if helper else ():
            clicks += 1
            if dice(refined, wanted) <= dice(shown, wanted):
                break
            shown = refined
            if clicks == CLICKS_A_SLICE:
                break
        self.effort += Effort(1, clicks, contour_to_draw_mm(shown, wanted, self.spacing_mm))
        self.marks[index] = confirm(wanted)
        self.on_slice()
