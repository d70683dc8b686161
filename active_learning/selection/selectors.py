"""The ways of choosing regions, behind one interface."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from active_learning.selection.region import Region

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
    """Expected errors for the drawing that they cost, spread over patients and over kinds and labels of region."""

    # Finding one's way in a region takes about as long as drawing this much.
    LOOKING_MM = 30

    def scores(self, chosen: Sequence[int], count: int) -> Scores:
        patients = self.column("patient")
        classes = self.column("kind") + 4 * self.column("label_entropy").argmax(axis=1)
        same_patient, same_class = ((each[:, None] == each[list(chosen)]).sum(axis=1) for each in (patients, classes))
        worth = super().scores(chosen, count) / (self.LOOKING_MM + self.column("contour_mm"))
        return worth / (1 + same_patient) / np.sqrt(1 + same_class)


SELECTORS: dict[str, type[Selector]] = {
    "rilml": Rilml,
    "entropy": Entropy,
    "clasp_pe": ClaspPe,
    "lesion_random": LesionAwareRandom,
    "random": Random,
}
