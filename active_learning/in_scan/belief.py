"""The probability of every voxel of the open scan, given what the reader has confirmed."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from active_learning.in_scan.adaptation import Adaptation
from active_learning.in_scan.prior import Prior, Start
from active_learning.in_scan.propagation import Propagation
from active_learning.in_scan.weighing import OWN_MODEL, Weighing, typical_area
from imaging.layers import Layer
from imaging.masks import Mask
from models_zoo.networks.inference import probabilities, take_sides
from models_zoo.networks.propagator import FADING_MM, FARTHEST_MM
from models_zoo.networks.scan_view import Box, ScanView
from models_zoo.networks.unet import folded

# Networks run again only on slices, and inside a box, where a label is this likely or has been confirmed. The box
# is stricter, as it gathers every slice. Without a model, all that the prior leaves open is plausible.
PLAUSIBLE_SLICE, PLAUSIBLE_PIXEL, PLAUSIBLE_WITHOUT_MODEL = 0.1, 0.3, 0.02
MARGIN_PIXELS = 10
MOST_CHECKS, RECENT_CHECKS = 12, 4
# Less likely errors than this are the network's background noise, which adds up over millions of voxels.
NOISE = 0.02
# A probability must move this far from the prior before the proposal is changed.
LEAST_CHANGE = 0.1
# Where no model made the proposal, the adapted network's power to remove from it fades over this distance.
REMOVAL_MM = 30.0


class Belief:
    """`probability` is that of any label, by (slice, row, column) of the view. `learned` lists the slices behind it.

    `checks` has a row for some of those slices: the pixels it expected to get wrong there, and those it did get wrong,
    when predicting from the other slices alone. A prior that is not a model's is soon left behind, so there the rows
    are for the latest slices, as they were predicted just before being confirmed.
    """

    def __init__(self, view: ScanView, layer: Layer, start: Start) -> None:
        self.view, self._layer, self._proposal = view, layer, start.mask
        self.from_model = start.model is not None
        # The network has learned to correct its own segmenter's drafts, and no others.
        self._propagator = folded(start.model.propagator) if start.model and start.model.propagator else None
        self._images = view.images(range(len(view.depths_mm)))
        prior = Prior.of(view, layer, start)
        self._prior, self._drafts, self._cleared = prior.probabilities, prior.probabilities, prior.cleared
        self._prior_any = self._prior.sum(dim=1)
        self._truth: Mapping[int, Tensor] = {}
        self.probability, self.checks = self._prior_any, np.zeros((0, 2))
        self.revise({})

    @property
    def learned(self) -> list[int]:
        return sorted(self._truth)

    def knows(self, truth: Mapping[int, Tensor]) -> bool:
        """Whether this is the truth that it was last revised with."""
        return truth.keys() == self._truth.keys() and all(each.equal(self._truth[i]) for i, each in truth.items())

    def revise(self, truth: Mapping[int, Tensor], adaptation: Adaptation | None = None) -> None:
        """Work out the probabilities again, given the soft labels of the confirmed slices."""
        news = sorted(truth.keys() - self._truth.keys())
        self._truth = dict(truth)
        if news and not self.from_model:
            self.checks = np.concatenate([self.checks, self._compare(news, self.probability[news])])[-RECENT_CHECKS:]
        indices, box = self._plausible()
        self._drafts = self._prior
        # From background alone, a network would learn that everything is background.
        if adaptation and indices and any(soft_labels[1:].any() for soft_labels in truth.values()):
            self._drafts = self._adapted(adaptation, indices, box)
        elif adaptation:
            adaptation.forget()
        drafts = self._drafts.sum(dim=1)
        self.probability = drafts.clone()
        if indices:
            propagation = Propagation(self._images, drafts, truth, self.view.depths_mm, box)
            self.probability[indices, *box] = propagation.probabilities(self._propagator, indices, self.view.neighbours)
        if self.from_model:
            self.checks = self._check(box if indices else (slice(None), slice(None)))

    def labels(self, index: int) -> Mask:
        """The mask proposed for a slice. The draft and nearby confirmed slices together choose among the labels.

        Where little has been learned the reading's own proposal stands, with the detail that the view cannot hold.
        """
        planes = self.probability[index][None].float()
        if len(self._layer.labels) > 1:
            votes = self._drafts[index].float() + 1e-4
            for other, soft_labels in self._truth.items() if planes.max() > 0.5 else ():
                if (distance_mm := abs(self.view.depths_mm[other] - self.view.depths_mm[index])) <= FARTHEST_MM:
                    votes += soft_labels[1:] * (1.5 * np.exp(-distance_mm / FADING_MM) / 255)
            planes = planes * votes / votes.sum(dim=0)
        mask = self._proposal[index].copy()
        change = (planes - self._prior[index]).abs().sum(dim=0, keepdim=True)
        if change.max() > LEAST_CHANGE:
            box, changed = self.view.box, self.view.enlarged(change)[0] > LEAST_CHANGE
            np.copyto(mask[box], self.view.labels(planes, self._layer.values)[box], where=changed)
        return mask

    def _plausible(self) -> tuple[list[int], Box]:
        depths_mm = self.view.depths_mm
        slices = self._prior_any.amax(dim=(1, 2)).numpy() > (
            PLAUSIBLE_SLICE if self.from_model else PLAUSIBLE_WITHOUT_MODEL
        )
        pixels = self._prior_any.amax(dim=0).numpy() > (PLAUSIBLE_PIXEL if self.from_model else PLAUSIBLE_WITHOUT_MODEL)
        for index, soft_labels in self._truth.items():
            if (labelled := soft_labels[1:].any(dim=0).numpy() > 0).any():
                slices |= np.abs(depths_mm - depths_mm[index]) <= FARTHEST_MM
                pixels |= labelled
        if not pixels.any():
            return [], (slice(0), slice(0))
        points = np.argwhere(pixels)
        (top, left), (bottom, right) = (points.min(axis=0) - MARGIN_PIXELS).clip(0), points.max(axis=0) + MARGIN_PIXELS
        return np.flatnonzero(slices).tolist(), (slice(top, bottom + 1), slice(left, right + 1))

    def _adapted(self, adaptation: Adaptation, indices: list[int], box: Box) -> Tensor:
        segmenter = folded(adaptation.learn(self.view, self._images, self._truth))
        view, drafts = self.view, self._prior.clone()
        found = probabilities(
            segmenter,
            self._images[..., *box],
            view.neighbours[indices],
            view.depths_mm[indices],
            view.settings.smoothing_mm,
        )
        for index, planes in zip(indices, found, strict=True):
            drafts[index][:, *box] = planes
            if not self.from_model:  # A network that has seen a few slices cannot be trusted outside the container.
                drafts[index] *= self._prior_any[index] > 0
            elif index in self._cleared and not self._labelled(self._cleared[index]):
                drafts[index][:, self._cleared[index]] = 0
        weighing = OWN_MODEL if adaptation.is_prior else self._weighing(drafts)
        for index in indices:
            prior = self._prior[index].float()
            whole = take_sides(weighing.calibrated(drafts[index].float()), self._layer, view)
            weights = torch.full(view.shape, weighing.weight)
            if not self.from_model:
                distance_mm = np.abs(view.depths_mm[self.learned] - view.depths_mm[index]).min()
                weights[whole.sum(dim=0) < prior.sum(dim=0)] *= math.exp(-distance_mm / REMOVAL_MM)
            drafts[index] = prior.lerp_(whole, weights)
        return drafts

    def _weighing(self, drafts: Tensor) -> Weighing:
        learned, areas = self.learned, (self._prior_any > 0.5).sum(dim=(1, 2)).double().numpy()
        known, wanted = (torch.stack([self._truth[i][first:].sum(dim=0) > 127 for i in learned]) for first in (0, 1))
        found, prior = drafts[learned].sum(dim=1)[known], self._prior_any[learned][known]
        return Weighing.of(found.float(), prior > 0.5, wanted[known], typical_area(areas))

    def _labelled(self, pixels: Tensor) -> bool:
        """Whether the reader has confirmed a label at these pixels of any slice."""
        return any(soft_labels[1:, pixels].any() for soft_labels in self._truth.values())

    def _check(self, box: Box) -> NDArray[np.float64]:
        """Uses the prior, because the adapted network has already seen the answers."""
        indices = self.learned[:: -(-len(self._truth) // MOST_CHECKS) or 1]
        propagation = Propagation(self._images, self._prior_any, self._truth, self.view.depths_mm, box)
        predicted = self._prior_any[indices]
        predicted[:, *box] = propagation.probabilities(self._propagator, indices, self.view.neighbours)
        return self._compare(indices, predicted)

    def _compare(self, indices: list[int], predicted: Tensor) -> NDArray[np.float64]:
        checks = np.zeros((len(indices), 2))
        for row, (index, probability) in enumerate(zip(indices, predicted.float(), strict=True)):
            soft_labels = self._truth[index] / 255
            known, marked = soft_labels.sum(dim=0), (probability > 0.5).float()
            wrong = (marked * known - soft_labels[1:].sum(dim=0)).abs()
            checks[row] = (functional.hardshrink(probability - marked, NOISE).abs() * known).sum(), wrong.sum()
        return checks
