"""A private copy of the segmenter that learns from the confirmed slices of one scan."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from imaging.layers import Layer
from models_zoo.networks.architectures import FAST
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.segmenter import Segmenter, fit_segmenter, new_segmenter
from models_zoo.networks.settings import Settings
from models_zoo.training.fitting import Budget
from models_zoo.training.slice_bank import ConfirmedSlices, SliceBank

STEPS, BATCH_SIZE, LEARNING_RATE = 20, 6, 3e-4
# Without a project model there is nothing to preserve, and much to learn.
FIRST_SCAN_STEPS, FIRST_SCAN_LEARNING_RATE = 30, 3e-3
CONTRAST = 0.3
ADAPTED_WEIGHT = 0.7


class Adaptation:
    """Goes on from where it stopped while the reader confirms more, and starts afresh if they take anything back."""

    def __init__(
        self, layer: Layer, model: LayerModel | None, settings: Settings, encoder_weights: Path | None
    ) -> None:
        if model and model.settings.architecture != FAST:
            model = None  # The others take too long to learn between two slices, so a fast one learns beside them.
        self._layer, self._model, self._encoder_weights = layer, model, encoder_weights
        rate = LEARNING_RATE if model else FIRST_SCAN_LEARNING_RATE
        self._settings = replace(settings, batch_size=BATCH_SIZE, learning_rate=rate, contrast=CONTRAST)
        self._taught: set[int] = set()
        self._rounds = 0
        self._segmenter: Segmenter | None = None

    def weight(self, first_dice: float) -> float:
        """How far its answer counts against a first opinion that scores `first_dice` on the confirmed slices.

        A network that began with this scan must not spoil a classical proposal that is already good.
        """
        return ADAPTED_WEIGHT if self._model else min(0.9, (1 - first_dice) * (1 + self._rounds / 2))

    def learn(self, view: ScanView, images: Tensor, truth: Mapping[int, Tensor]) -> Segmenter:
        """Train on the class shares in `truth`."""
        torch.manual_seed(len(truth))  # The same confirmed slices then give the same proposals.
        if self._segmenter is None or not self._taught <= truth.keys():
            segmenter, self._rounds = self._fresh(), 0
        else:
            segmenter = self._segmenter
        indices = sorted(truth)
        shares = torch.stack([truth[index] for index in indices])
        slices = ConfirmedSlices(images, view.neighbours[indices], shares, view.depths_mm[indices])
        bank = SliceBank([slices], np.random.default_rng(self._rounds))
        budget = Budget(steps=STEPS if self._model else FIRST_SCAN_STEPS)
        fit_segmenter(segmenter.train(self._model is None), bank, self._settings, budget)
        self._segmenter, self._taught = segmenter.eval(), set(indices)
        self._rounds += 1
        return segmenter

    def _fresh(self) -> Segmenter:
        if self._model:
            return copy.deepcopy(self._model.segmenter)
        return new_segmenter(FAST, len(self._layer.labels) + 1, self._encoder_weights)[0]
