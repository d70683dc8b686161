"""The ways of choosing regions, behind one interface."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from active_learning.selection.region import REGION_TILES, Region

Scores = NDArray[np.float64]

# Overlapping regions closer along the scan than this would teach, and cost, the same thing twice.
APART_MM = 8


class Selector:
    """Subclasses give `scores`, where higher is chosen sooner and minus infinity never."""

    def __init__(self, regions: Sequence[Region], iteration: int, rng: np.random.Generator) -> None:
        self.regions, self.iteration, self.rng = regions, iteration, rng
        self._columns: dict[str, NDArray] = {}

    def column(self, name: str) -> NDArray:
        if name not in self._columns:
            self._columns[name] = np.array([getattr(region, name) for region in self.regions])
        return self._columns[name]

    def scores(self, chosen: Sequence[int], count: int) -> Scores:
        """For the next of `count` choices, after the regions `chosen`."""
        raise NotImplementedError

    def priority(self) -> float:
        """For a scan that holds all these regions: how early it should be read."""
        raise NotImplementedError

    def choose(self, count: int) -> list[Region]:
        """Up to `count` regions, best first, that keep apart."""
        chosen: list[int] = []
        free = np.ones(len(self.regions), dtype=bool)
        while len(chosen) < count and free.any():
            scores = np.where(free, self.scores(chosen, count), -np.inf)
            if scores.max() == -np.inf:
                break
            chosen.append(int(scores.argmax()))
            free &= ~self._near(chosen[-1])
        return [self.regions[index] for index in chosen]

    def _near(self, index: int) -> NDArray[np.bool_]:
        scan, depth_mm, box = self.column("scan"), self.column("depth_mm"), self.column("box")
        overlaps = (box[:, :2] < box[index, 2:]).all(axis=1) & (box[:, 2:] > box[index, :2]).all(axis=1)
        return overlaps & (scan == scan[index]) & (np.abs(depth_mm - depth_mm[index]) < APART_MM)


class Random(Selector):
    def scores(self, chosen: Sequence[int], count: int) -> Scores:
        return self.rng.random(len(self.regions))

    def priority(self) -> float:
        return self.rng.random()


class LesionAwareRandom(Random):
    """At random among the regions in which the model sees a lesion, for as long as there are any."""

    def scores(self, chosen: Sequence[int], count: int) -> Scores:
        return super().scores(chosen, count) + (self.column("lesion_tiles") > 0)

    def priority(self) -> float:
        return super().priority() + bool(self.column("lesion_tiles").any())


class Entropy(Selector):
    def scores(self, chosen: Sequence[int], count: int) -> Scores:
        return self.column("entropy")

    def priority(self) -> float:
        return float(self.column("entropy").mean())


class ClaspPe(Entropy):
    """Class-stratified entropy with decaying noise, as in nnActive."""

    STRATIFIED = 0.66
    # Beta rises from 1 to 100 over this many iterations.
    NOISY_ITERATIONS = 5

    def __init__(self, regions: Sequence[Region], iteration: int, rng: np.random.Generator) -> None:
        super().__init__(regions, iteration, rng)
        self.noise_scale = 100.0 ** -min(max(iteration - 1, 0) / self.NOISY_ITERATIONS, 1)
        self.noise = rng.gumbel(scale=self.noise_scale, size=len(regions))

    def scores(self, chosen: Sequence[int], count: int) -> Scores:
        by_label = self.column("label_entropy")
        stratified = len(chosen) < round(self.STRATIFIED * count)
        entropy = by_label[:, len(chosen) % by_label.shape[1]] if stratified else self.column("entropy")
        return np.log(entropy + 1e-12) + self.noise

    def priority(self) -> float:
        return float(np.log(super().priority() + 1e-12) + self.rng.gumbel(scale=self.noise_scale))


class MostWrong(Selector):
    """The candidates in which most is expected to be wrong: the order of the review inside a scan."""

    def scores(self, chosen: Sequence[int], count: int) -> Scores:
        return np.where(self.column("kind") > 0, self.column("wrong_tiles"), -np.inf)

    def priority(self) -> float:
        return float(self.column("wrong_tiles").mean())


class Rilml(MostWrong):
    """What teaches most for the drawing that it costs, spread over patients, labels and looks.

    Nearly all drawing goes into lesions, and a model learns as much from a few varied ones as from many. So only one
    region in `CYCLE` is chosen for its lesions. The others are uncertain places that take little drawing to correct,
    such as vessels mistaken for disease.
    """

    CYCLE = 4
    # Finding one's way round a lesion takes about as long as drawing this much.
    LOOKING_MM = 60
    # A doubt loses two thirds of its worth with each such length of outline.
    CHEAP_MM = 15
    # Looks that lie closer than this teach much the same.
    ALIKE = 0.3

    def scores(self, chosen: Sequence[int], count: int) -> Scores:
        for_lesions = len(chosen) % self.CYCLE == 0
        same_turn = [index for turn, index in enumerate(chosen) if (turn % self.CYCLE == 0) == for_lesions]
        worth = self._lesion_worth if for_lesions else self._doubt_worth
        labels, patients = self.column("label_entropy").argmax(axis=1), self.column("patient")
        repeats = (1 + _matches(patients, chosen)) * np.sqrt(1 + _matches(labels, same_turn))
        return np.where(self.column("kind") > 0, worth * self._novelty(same_turn) / repeats, -np.inf)

    @cached_property
    def _lesion_worth(self) -> Scores:
        gain = self.column("instructive_tiles") * (1 + self.column("wrong_tiles"))
        return gain / (self.LOOKING_MM + self.column("contour_mm"))

    @cached_property
    def _doubt_worth(self) -> Scores:
        return (self.column("wrong_tiles") + 0.1) * np.exp(-self.column("contour_mm") / self.CHEAP_MM)

    @cached_property
    def _looks(self) -> Scores:
        """Square roots of the region's shares: of each band of density, of the proposal, and of entropy."""
        tiles = np.column_stack([self.column("densities"), 2 * self.column("lesion_tiles"), self.column("entropy")])
        return np.sqrt(tiles) / REGION_TILES

    def _novelty(self, same_turn: Sequence[int]) -> Scores:
        """From a little for the twin of a region already chosen, to 1 for one unlike any."""
        nearest = np.square(self._looks[:, None] - self._looks[same_turn]).sum(axis=2).min(axis=1, initial=np.inf)
        return 1 - 0.95 * np.exp(-nearest / self.ALIKE**2)


def _matches(values: NDArray, indices: Sequence[int]) -> NDArray[np.intp]:
    """For each value, how many of those at `indices` equal it."""
    return (values[:, None] == values[list(indices)]).sum(axis=1)


SELECTORS: dict[str, type[Selector]] = {
    "rilml": Rilml,
    "entropy": Entropy,
    "clasp_pe": ClaspPe,
    "lesion_random": LesionAwareRandom,
    "random": Random,
}
