"""The segmenter's answers for confirmed slices, which the click and propagation networks learn to correct."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from models_zoo.networks.inference import probabilities
from models_zoo.networks.scan_view import resize
from models_zoo.networks.settings import Settings
from models_zoo.networks.unet import folded
from models_zoo.training.crops import relight
from models_zoo.training.fitting import Budget
from models_zoo.training.slice_bank import SliceBank

SUREST_LOGIT = 6.0
DRAFT_CONTRAST = 1.5
NOISE = 2.0


def as_plane(probability: Tensor) -> Tensor:
    """A probability as the correcting networks take it: its logit, limited and halved."""
    return probability.float().logit().clamp_(-SUREST_LOGIT, SUREST_LOGIT) / 2


def with_drafts(
    bank: SliceBank, segmenter: nn.Module, settings: Settings, budget: Budget, on_step: Callable[[float], None]
) -> SliceBank:
    """A bank of as many scans as there is time to draft.

    A segmenter does better on its own training scans than it will on new ones, so it is shown them re-lit.
    """
    network, scans = folded(segmenter), []
    fractions = (budget if budget.steps is None else Budget(steps=len(bank.scans))).fractions()
    for scan, fraction in zip(sorted(bank.scans, key=lambda scan: not scan.has_labels), fractions, strict=False):
        images = relight(scan.images.float(), replace(settings, contrast=DRAFT_CONTRAST), bank.rng)
        scans.append(
            replace(scan, drafts=probabilities(network, images, scan.stacks, scan.depths_mm, settings.smoothing_mm))
        )
        on_step(fraction)
    return SliceBank(scans, bank.rng)


def logit_noise(shape: tuple[int, ...], rng: np.random.Generator) -> Tensor:
    """A smooth random error to add to a draft's plane, so that no draft is learned by heart."""
    knots = int(rng.integers(2, 7))
    field = rng.standard_normal((1, 1, knots, knots), dtype=np.float32) + np.float32(rng.normal(0, 0.7))
    return resize(torch.from_numpy(field), shape)[0, 0] * rng.uniform(0, NOISE / 2)
