"""What the networks believe of every voxel of the open scan, given what the reader has confirmed."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from active_learning.in_scan.adaptation import Adaptation
from active_learning.in_scan.prior import first_opinion, strays
from active_learning.in_scan.propagation import Carrying
from imaging.layers import Layer
from imaging.masks import Mask
from models_zoo.networks.inference import probabilities, take_sides
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.propagator import FADING_MM, FARTHEST_MM
from models_zoo.networks.scan_view import Box, ScanView
from models_zoo.networks.unet import folded

# Networks run again only on slices, and inside a box, where a label is this likely or has been confirmed. The box
# is stricter, as it gathers every slice. Without a model, all that the classical proposal leaves open is plausible.
PLAUSIBLE_SLICE, PLAUSIBLE_PIXEL, PLAUSIBLE_WITHOUT_MODEL = 0.1, 0.3, 0.02
MARGIN_PIXELS = 10
MOST_CHECKS, RECENT_CHECKS = 12, 4
# Less likely errors than this are the network's background noise, which adds up over millions of voxels.
NOISE = 0.02


class Belief:
    """`probability` is that of any label, by (slice, row, column) of the view. `learned` lists the slices behind it.

    `checks` has a row for some of those slices: the pixels it expected to get wrong there, and those it did get wrong,
    when told from the other slices alone. Without a model the belief soon leaves the first opinion behind, so there the
    rows are for the latest slices, as they were believed just before being confirmed.
    """

    def __init__(self, view: ScanView, layer: Layer, model: LayerModel | None, lungs: Mask | None = None) -> None:
        self.view, self._layer, self._model = view, layer, model
        self._carrier = folded(model.carrier) if model and model.carrier else None
        self._images = view.images(range(len(view.depths_mm)))
        self._first = self._drafts = first_opinion(view, layer, model)
        self._strays = strays(view, layer, self._first, lungs) if model and lungs is not None else {}
        for index, stray in self._strays.items():
            self._first[index][:, stray] = 0
        self._first_any = self._first.sum(dim=1)
        self._truth: Mapping[int, Tensor] = {}
        self.probability, self.checks = self._first_any, np.zeros((0, 2))
        self.revise({})

    @property
    def learned(self) -> list[int]:
        return sorted(self._truth)

    def revise(self, truth: Mapping[int, Tensor], adaptation: Adaptation | None = None) -> None:
        """Believe anew, given the class shares of the confirmed slices."""
        news = sorted(truth.keys() - self._truth.keys())
        self._truth = dict(truth)
        if news and not self._model:
            self.checks = np.concatenate([self.checks, self._compare(news, self.probability[news])])[-RECENT_CHECKS:]
        indices, box = self._plausible()
        self._drafts = self._adapted(adaptation, indices, box) if adaptation and truth and indices else self._first
        drafts = self._drafts.sum(dim=1)
        self.probability = drafts.clone()
        if indices:
            carrying = Carrying(self._images, drafts, truth, self.view.depths_mm, box)
            self.probability[indices, *box] = carrying.probabilities(self._carrier, indices, self.view.neighbours)
        if self._model:
            self.checks = self._check(box if indices else (slice(None), slice(None)))

    def labels(self, index: int) -> Mask:
        """The mask proposed for a slice. The draft and nearby confirmed slices together choose among the labels."""
        planes = self.probability[index][None].float()
        if len(self._layer.labels) > 1 and planes.max() > 0.5:
            votes = self._drafts[index].float() + 1e-4
            for other, shares in self._truth.items():
                if (distance_mm := abs(self.view.depths_mm[other] - self.view.depths_mm[index])) <= FARTHEST_MM:
                    votes += shares[1:] * (1.5 * np.exp(-distance_mm / FADING_MM) / 255)
            planes = planes * votes / votes.sum(dim=0)
        return self.view.labels(planes, self._layer.values)

    def _plausible(self) -> tuple[list[int], Box]:
        depths_mm = self.view.depths_mm
        slices = self._first_any.amax(dim=(1, 2)).numpy() > (
            PLAUSIBLE_SLICE if self._model else PLAUSIBLE_WITHOUT_MODEL
        )
        pixels = self._first_any.amax(dim=0).numpy() > (PLAUSIBLE_PIXEL if self._model else PLAUSIBLE_WITHOUT_MODEL)
        for index, shares in self._truth.items():
            if (labelled := shares[1:].any(dim=0).numpy() > 0).any():
                slices |= np.abs(depths_mm - depths_mm[index]) <= FARTHEST_MM
                pixels |= labelled
        if not pixels.any():
            return [], (slice(0), slice(0))
        points = np.argwhere(pixels)
        (top, left), (bottom, right) = (points.min(axis=0) - MARGIN_PIXELS).clip(0), points.max(axis=0) + MARGIN_PIXELS
        return np.flatnonzero(slices).tolist(), (slice(top, bottom + 1), slice(left, right + 1))

    def _adapted(self, adaptation: Adaptation, indices: list[int], box: Box) -> Tensor:
        segmenter = folded(adaptation.learn(self.view, self._images, self._truth))
        view, drafts, weight = self.view, self._first.clone(), adaptation.weight(self._first_dice())
        found = probabilities(segmenter, self._images[:, *box], view.neighbours[indices], view.depths_mm[indices])
        for index, planes in zip(indices, found, strict=True):
            whole = drafts[index].float()
            whole[:, *box] = planes
            if not self._model:  # A network that has seen a few slices cannot be trusted outside the lungs.
                whole *= self._first_any[index] > 0
            elif index in self._strays and not self._labelled(self._strays[index]):
                whole[:, self._strays[index]] = 0
            drafts[index] = drafts[index].float().lerp_(take_sides(whole, self._layer, view), weight)
        return drafts

    def _labelled(self, pixels: Tensor) -> bool:
        """Whether the reader has confirmed a label at these pixels of any slice."""
        return any(shares[1:, pixels].any() for shares in self._truth.values())

    def _first_dice(self) -> float:
        shares = torch.stack([self._truth[index] for index in self.learned]) / 255
        found, wanted = (self._first_any[self.learned] > 0.5) * shares.sum(dim=1), shares[:, 1:].sum(dim=1)
        return float((2 * torch.minimum(found, wanted).sum() + 1) / (found.sum() + wanted.sum() + 1))

    def _check(self, box: Box) -> NDArray[np.float64]:
        """Uses the first opinion, because the adapted network has already seen the answers."""
        indices = self.learned[:: -(-len(self._truth) // MOST_CHECKS) or 1]
        carrying = Carrying(self._images, self._first_any, self._truth, self.view.depths_mm, box)
        told = self._first_any[indices]
        told[:, *box] = carrying.probabilities(self._carrier, indices, self.view.neighbours)
        return self._compare(indices, told)

    def _compare(self, indices: list[int], told: Tensor) -> NDArray[np.float64]:
        checks = np.zeros((len(indices), 2))
        for row, (index, probability) in enumerate(zip(indices, told.float(), strict=True)):
            shares = self._truth[index] / 255
            known, marked = shares.sum(dim=0), (probability > 0.5).float()
            wrong = (marked * known - shares[1:].sum(dim=0)).abs()
            checks[row] = (functional.hardshrink(probability - marked, NOISE).abs() * known).sum(), wrong.sum()
        return checks
