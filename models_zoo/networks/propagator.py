"""Propagating what a reader confirmed to the slices around it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from models_zoo.networks.unet import Corrector

# A confirmed slice says nothing about those further away than this.
FARTHEST_MM = 30.0
FADING_MM = 8.0
# The rule trusts an adjacent slice this much, and less where its grey differs by about UNLIKE (360 HU).
MOST_TRUST, UNLIKE = 0.76, 1.2


def build_propagator(sequences: int = 1) -> Corrector:
    return Corrector(inputs=11 + 3 * sequences, weights=(1, 2, 2), channels=(24, 32, 48, 64), widths=(16, 24, 32))


@dataclass(frozen=True)
class Reference:
    """What is confirmed on one side of a slice, pixel by pixel, with the picture and the draft that it belongs to.

    `image` is of the clearest sequence. `truth` is the share of all labels together. `distance_mm` is infinite
    where nothing is confirmed.
    """

    image: Tensor
    draft: Tensor
    truth: Tensor
    distance_mm: Tensor

    @property
    def closeness(self) -> Tensor:
        return torch.exp(-self.distance_mm / FADING_MM) * (self.distance_mm <= FARTHEST_MM)


def propagator_planes(images: Tensor, draft: Tensor, before: Reference, after: Reference) -> Tensor:
    """The propagation network's input for a slice's (3, sequence, row, column) `images` and its `draft`."""
    truths, others = [], []
    for side in (before, after):
        closeness = side.closeness
        weight = closeness.sqrt()
        truths.append((2 * side.truth - 1) * weight)
        others += [
            closeness,
            (side.image - images[1, 0]) * weight,
            (side.truth - (2 * side.draft).sigmoid()) * 2 * weight,
        ]
    return torch.cat(
        [torch.stack([draft, *truths, *others, (2 * draft).sigmoid() * 2, truths[0] * truths[1]]), *images]
    )


def propagate_by_rule(planes: Tensor) -> Tensor:
    """Probabilities for a batch of `propagator_planes`, where no propagation network has been trained.

    What the draft got wrong on a confirmed slice is corrected here too, as far as it is near and looks alike.
    """
    closeness, difference, error = planes[:, 3:9].unflatten(1, (2, 3)).unbind(dim=2)
    weight = closeness.sqrt().clamp(min=1e-3)
    unlike = functional.avg_pool2d((difference / weight).abs(), 3, stride=1, padding=1) / UNLIKE
    trust = MOST_TRUST * weight * torch.exp(-unlike.square())
    draft, odds = (2 * planes[:, :1]).sigmoid(), trust / (1 - trust)
    corrected = (draft + error / (2 * weight)).clamp(0, 1)
    return (draft + (odds * corrected).sum(dim=1, keepdim=True)) / (1 + odds.sum(dim=1, keepdim=True))
