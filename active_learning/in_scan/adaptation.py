"""A private copy of the segmenter that learns from the confirmed slices of one scan."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from imaging.layers import Layer
from models_zoo.networks.architectures import FAST
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.relabelling import trainable_copy
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.segmenter import fit_segmenter, new_segmenter
from models_zoo.networks.settings import Settings
from models_zoo.training.fitting import Budget
from models_zoo.training.slice_bank import ConfirmedSlices, SliceBank

STEPS, BATCH_SIZE, LEARNING_RATE = 20, 6, 3e-4
# Without a project model there is nothing to preserve, and much to learn.
FIRST_SCAN_STEPS, FIRST_SCAN_LEARNING_RATE = 30, 3e-3
# At lower rates, a label that the model lacks never overtakes background.
NEW_LABEL_LEARNING_RATE = 5e-3
CONTRAST = 0.3


class Adaptation:
    """Goes on from where it stopped while the reader confirms more, and starts afresh if they take anything back.

    It starts from `model`, if there is one. `is_prior` says that this same model made the reading's proposal.
    """

    def __init__(
        self,
        layer: Layer,
        model: LayerModel | None,
        settings: Settings,
        encoder_weights: Path | None,
        *,
        is_prior: bool,
    ) -> None:
        if model and model.settings.architecture != FAST:
            model = None  # The others take too long to learn between two slices, so a fast one learns beside them.
        self._layer, self._model, self._encoder_weights = layer, model, encoder_weights
        self.is_prior = is_prior and model is not None
        self._settings = replace(settings, batch_size=BATCH_SIZE, contrast=CONTRAST)
        self._learned: set[int] = set()
        self._rounds = 0
        self._segmenter: nn.Module | None = None

    def forget(self) -> None:
        self._segmenter = None

    def learn(self, view: ScanView, images: Tensor, truth: Mapping[int, Tensor]) -> nn.Module:
        """Train on the soft labels in `truth`."""
        torch.manual_seed(len(truth))  # The same confirmed slices then give the same proposals.
        if self._segmenter is None or not self._learned <= truth.keys():
            segmenter, self._rounds = self._fresh(), 0
        else:
            segmenter = self._segmenter
        indices, values = sorted(truth), self._layer.values
        soft_labels = torch.stack([truth[index] for index in indices])
        flags = torch.zeros((len(indices), len(values)), dtype=torch.bool)
        slices = ConfirmedSlices(images, view.neighbours[indices], soft_labels, view.depths_mm[indices], flags)
        bank = SliceBank([slices], np.random.default_rng(self._rounds))
        if self._model is None:
            steps, rate = FIRST_SCAN_STEPS, FIRST_SCAN_LEARNING_RATE
        elif any(soft_labels[:, 1 + values.index(value)].any() for value in self._model.unknown_labels(self._layer)):
            steps, rate = FIRST_SCAN_STEPS, NEW_LABEL_LEARNING_RATE
        else:
            steps, rate = STEPS, LEARNING_RATE
        settings = replace(self._settings, learning_rate=rate)
        fit_segmenter(segmenter.train(self._model is None), bank, settings, Budget(steps=steps))
        self._segmenter, self._learned = segmenter.eval(), set(indices)
        self._rounds += 1
        return segmenter

    def _fresh(self) -> nn.Module:
        if self._model:
            return trainable_copy(self._model.segmenter, self._model.values, self._layer)
        return new_segmenter(FAST, len(self._layer.labels) + 1, self._encoder_weights, self._settings.sequences)[0]
