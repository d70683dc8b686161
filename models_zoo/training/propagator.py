"""Training the propagation network to predict each confirmed slice from the confirmed slices around it."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models_zoo.networks.device import run
from models_zoo.networks.propagator import FARTHEST_MM, Reference, propagator_planes
from models_zoo.networks.scan_view import AIR
from models_zoo.networks.settings import Settings
from models_zoo.networks.unet import Corrector
from models_zoo.training.crops import cut, relight, window
from models_zoo.training.drafts import as_plane, logit_noise
from models_zoo.training.fitting import Budget, fit
from models_zoo.training.slice_bank import SliceBank, Spot

BATCH_SIZE = 12
CROP_PIXELS = 64
LEARNING_RATE = 5e-3
ONE_SIDED_SHARE = 0.2
FEWEST_PAIRS = 20
TYPICAL_MM = 5.0


def can_train_propagator(bank: SliceBank) -> bool:
    """Whether enough confirmed slices lie close to one another."""
    return sum(int((np.diff(scan.depths_mm) <= FARTHEST_MM / 2).sum()) for scan in bank.scans) >= FEWEST_PAIRS


def fit_propagator(
    propagator: Corrector, bank: SliceBank, settings: Settings, budget: Budget, on_step: Callable[[float], None]
) -> list[float]:
    settings = replace(settings, crop_pixels=CROP_PIXELS)

    def next_loss() -> Tensor:
        samples = zip(*(_sample(bank, settings) for _ in range(BATCH_SIZE)), strict=True)
        planes, truth, known = (torch.stack(part) for part in samples)
        logits = run(propagator, planes)[:, 0]
        # Plain cross-entropy, because guided review reads the answers as probabilities.
        return functional.binary_cross_entropy_with_logits(logits, truth.to(logits.device), known.to(logits.device))

    return fit(propagator, next_loss, budget, LEARNING_RATE, on_step)


def _sample(bank: SliceBank, settings: Settings) -> tuple[Tensor, Tensor, Tensor]:
    """The network's input for a piece of a confirmed slice, its truth, and how much of that is known."""
    rng, spot = bank.rng, bank.draw(foreground_share=0.9)
    scan = spot.scan
    assert scan.drafts is not None
    directions = rng.permutation([-1, 1])
    sides = [_confirmed_slice_beside(spot, direction, rng) for direction in directions]
    indices = [spot.index, *(index for index, _ in sides)]
    centre = spot.point + rng.uniform(-0.3, 0.3, size=2) * settings.crop_pixels
    near, _ = window(scan.images.shape[2:], centre, round(1.5 * settings.crop_pixels))
    pictures = [*scan.stacks[spot.index][1 + np.insert(directions, 1, 0)], *scan.stacks[indices[1:], 1]]
    soft_labels = scan.soft_labels[:, :, *near][indices] / 255
    planes = [
        scan.images[..., *near][pictures].flatten(0, 1).float() - AIR,
        # A draft of a label that nobody looked for is no mistake to be corrected.
        (scan.drafts[:, :, *near][indices].float() * ~scan.unreviewed[indices, :, None, None]).sum(dim=1),
        soft_labels[:, 1:].sum(dim=1),
        soft_labels.sum(dim=1),
    ]
    crop = cut(torch.cat(planes), centre - [span.start for span in near], settings, rng)
    images, drafts, truths, known = crop.split([5 * settings.sequences, 3, 3, 3])
    images = relight(images.unflatten(0, (5, -1)) + AIR, settings, rng)
    drafts = as_plane(drafts.clamp(0, 1)) + logit_noise(crop.shape[1:], rng)
    truths = (truths / known.clamp(min=1e-3)).clamp(max=1)
    before, after = (
        Reference(images[2 + n, 0], drafts[n], truths[n], torch.where(known[n] > 0.5, distance_mm, math.inf))
        for n, (_, distance_mm) in enumerate(sides, start=1)
    )
    return propagator_planes(images[:3], drafts[0], before, after), truths[0], known[0]


def _confirmed_slice_beside(spot: Spot, direction: int, rng: np.random.Generator) -> tuple[int, float]:
    """A slice at a random distance on one side, and that distance, which is infinite where there is to be none."""
    distances_mm = (spot.scan.depths_mm - spot.scan.depths_mm[spot.index]) * direction
    candidates = np.flatnonzero((distances_mm > 0) & (distances_mm <= FARTHEST_MM))
    if not len(candidates) or rng.random() < ONE_SIDED_SHARE:
        return spot.index, math.inf
    index = candidates[np.abs(distances_mm[candidates] - rng.lognormal(math.log(TYPICAL_MM), 0.9)).argmin()]
    return int(index), float(distances_mm[index])
