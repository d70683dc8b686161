"""The confirmed slices that one training draws from, in memory that does not grow with the project."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from imaging.layers import Layer
from imaging.masks import IGNORE, Mask
from imaging.truth import Unreviewed
from models_zoo.networks.scan_view import Indices, ScanView

POINTS_PER_CLASS = 32
FEWEST_SLICES_A_SCAN = 12


@dataclass(frozen=True, eq=False)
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


class _Place(NamedTuple):
    """Some pixels of one class on one slice, and how likely they are to be drawn."""

    scan: ConfirmedSlices
    position: int
    kind: int
    points: NDArray[np.intp]
    odds: float


def slices_within(room: int, view: ScanView, layer: Layer) -> int:
    """How many slices of a scan, with their neighbours and labels, fit into so many bytes."""
    slice_bytes = view.shape[0] * view.shape[1] * (3 * 2 * view.settings.sequences + len(layer.values) + 1)
    return max(FEWEST_SLICES_A_SCAN, room // slice_bytes)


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
        self.rng = rng
        self._by_scan: dict[ConfirmedSlices, list[_Place]] = {}
        self.hold(scans)

    def hold(self, scans: Sequence[ConfirmedSlices]) -> None:
        """Draw from these from now on."""
        self.scans = scans
        self._by_scan = {scan: self._by_scan.get(scan) or list(self._places_in(scan)) for scan in scans}
        self._places: dict[int, list[_Place]] = {}
        for place in chain.from_iterable(self._by_scan.values()):
            self._places.setdefault(place.kind, []).append(place)
        self._cumulative_odds = {kind: np.cumsum([x.odds for x in places]) for kind, places in self._places.items()}

    def _places_in(self, scan: ConfirmedSlices) -> Iterator[_Place]:
        for kind, planes in enumerate(scan.soft_labels.numpy().swapaxes(0, 1)):
            present = np.flatnonzero(planes.any(axis=(1, 2)))
            for index in present:
                points = np.argwhere(planes[index] > planes[index].max() // 2)
                sample = points[self.rng.integers(len(points), size=POINTS_PER_CLASS)]
                yield _Place(scan, int(index), kind, sample, (len(points) ** 0.5 / len(present)) ** 0.5)

    @property
    def kinds(self) -> set[int]:
        return set(self._places)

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
        scan, index, _, points, _ = self._places[kind][np.searchsorted(cumulative, self.rng.random() * cumulative[-1])]
        return Spot(scan, index, kind, points[self.rng.integers(len(points))].astype(np.float64))
