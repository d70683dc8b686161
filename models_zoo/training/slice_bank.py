"""The confirmed slices that one training draws from, in memory that does not grow with the project."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from imaging.masks import IGNORE, Mask
from imaging.truth import Unreviewed
from models_zoo.networks.scan_view import Indices, ScanView

POINTS_PER_CLASS = 32


@dataclass(frozen=True)
class ConfirmedSlices:
    """Slices of one scan. Slice `n` is the pictures `images[stacks[n]]`, with the truth `soft_labels[n]`.

    `unreviewed[n]` flags the labels that nobody looked for on it. `drafts[n]` is the segmenter's probability for each
    label, once there is a segmenter.
    """

    images: Tensor
    stacks: NDArray[np.intp]
    soft_labels: Tensor
    depths_mm: NDArray[np.float64]
    unreviewed: Tensor
    drafts: Tensor | None = None

    @classmethod
    def of(
        cls, view: ScanView, truth: Mask, indices: Indices, values: Sequence[int], unreviewed: Unreviewed | None = None
    ) -> "ConfirmedSlices":
        soft_labels = torch.stack([view.soft_labels(truth[index], values) for index in indices])
        flags = [[value in (unreviewed or {}).get(int(index), ()) for value in values] for index in indices]
        return cls(
            *view.stacks(indices),
            soft_labels,
            view.depths_mm[indices],
            torch.tensor(flags),
        )

    @property
    def has_labels(self) -> bool:
        return bool(self.soft_labels[:, 1:].any())

    @property
    def nbytes(self) -> int:
        return self.images.nbytes + self.soft_labels.nbytes


@dataclass(frozen=True)
class Spot:
    """A pixel of a confirmed slice, and its class: 0 for background, then the labels in order."""

    scan: ConfirmedSlices
    index: int
    kind: int
    point: NDArray[np.float64]


def choose_slices(truth: Mask, most: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Up to `most` slices with anything confirmed. Those that hold a label are the likelier to be kept."""
    known = np.array([index for index, plane in enumerate(truth) if plane.min() != IGNORE], dtype=np.intp)
    if len(known) <= most:
        return known
    odds = np.array([4.0 if ((truth[i] != 0) & (truth[i] != IGNORE)).any() else 1.0 for i in known])
    return np.sort(rng.choice(known, most, replace=False, p=odds / odds.sum()))


class SliceBank:
    """Draws spots so that every class, and every scan, gets its turn however little of it there is."""

    def __init__(self, scans: Sequence[ConfirmedSlices], rng: np.random.Generator) -> None:
        self.scans, self.rng = scans, rng
        self._places: dict[int, list[tuple[ConfirmedSlices, int, NDArray[np.intp]]]] = {}
        odds: dict[int, list[float]] = {}
        for scan in scans:
            for kind, planes in enumerate(scan.soft_labels.numpy().swapaxes(0, 1)):
                present = np.flatnonzero(planes.any(axis=(1, 2)))
                for index in present:
                    points = np.argwhere(planes[index] > planes[index].max() // 2)
                    sample = points[rng.integers(len(points), size=POINTS_PER_CLASS)]
                    self._places.setdefault(kind, []).append((scan, int(index), sample))
                    odds.setdefault(kind, []).append((len(points) ** 0.5 / len(present)) ** 0.5)
        self._cumulative_odds = {kind: np.cumsum(each) for kind, each in odds.items()}

    def __bool__(self) -> bool:
        return bool(self._places)

    def draw(self, foreground_share: float) -> Spot:
        labelled = [kind for kind in self._places if kind]
        kind = 0
        if labelled and (0 not in self._places or self.rng.random() < foreground_share):
            # A rare class is drawn more than its share, but not so often that its few slices are learned by heart.
            odds = np.sqrt([len(self._places[kind]) for kind in labelled])
            kind = int(self.rng.choice(labelled, p=odds / odds.sum()))
        cumulative = self._cumulative_odds[kind]
        scan, index, points = self._places[kind][np.searchsorted(cumulative, self.rng.random() * cumulative[-1])]
        return Spot(scan, index, kind, points[self.rng.integers(len(points))].astype(np.float64))
