"""Applying the propagation network over the open scan."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models_zoo.networks.device import run
from models_zoo.networks.propagator import FARTHEST_MM, Reference, propagate_by_rule, propagator_planes
from models_zoo.networks.scan_view import SLICES_AT_ONCE, Box
from models_zoo.training.drafts import as_plane


class Propagation:
    """Corrects each slice's draft by the nearest confirmed pixels above and below it, inside `box`.

    `drafts` is the probability of any label in each slice. `truth` has the soft labels of the confirmed ones.
    """

    def __init__(
        self, images: Tensor, drafts: Tensor, truth: Mapping[int, Tensor], depths_mm: NDArray[np.float64], box: Box
    ) -> None:
        self._images, self._drafts, self._depths_mm = images[..., *box], drafts[:, *box], depths_mm
        self._truth = {index: soft_labels[:, *box] for index, soft_labels in truth.items()}
        self._known: dict[int, tuple[Tensor, Tensor]] = {}

    @torch.no_grad()
    def probabilities(self, propagator: nn.Module | None, indices: Sequence[int], stacks: NDArray[np.intp]) -> Tensor:
        """The probability of any label in each of the slices. A slice's own truth is never consulted."""
        found = torch.empty((len(indices), *self._images.shape[2:]), dtype=torch.float16)
        for first in range(0, len(indices), SLICES_AT_ONCE):
            planes = torch.stack([self._planes(index, stacks[index]) for index in indices[first:][:SLICES_AT_ONCE]])
            answer = run(propagator, planes).sigmoid() if propagator else propagate_by_rule(planes)
            found[first : first + SLICES_AT_ONCE] = answer[:, 0]
        return found

    def _planes(self, index: int, stack: NDArray[np.intp]) -> Tensor:
        sides = self._reference(index, -1), self._reference(index, 1)
        return propagator_planes(self._images[stack].float(), as_plane(self._drafts[index]), *sides)

    def _reference(self, index: int, direction: int) -> Reference:
        """Pixel by pixel, so that a slice confirmed in one corner does not hide a whole one behind it."""
        planes = torch.zeros((4, *self._images.shape[2:]))
        planes[3] = math.inf
        distances_mm = {other: (self._depths_mm[other] - self._depths_mm[index]) * direction for other in self._truth}
        for distance_mm, other in sorted((mm, other) for other, mm in distances_mm.items() if 0 < mm <= FARTHEST_MM):
            confirmed, known = self._confirmed(other)
            offered = torch.cat([confirmed, torch.full_like(confirmed[:1], distance_mm)])
            planes = torch.where(known & planes[3].isinf(), offered, planes)
            if known.all():
                break
        return Reference(*planes)

    def _confirmed(self, index: int) -> tuple[Tensor, Tensor]:
        """A confirmed slice's picture, draft and truth, and where that truth is known."""
        if index not in self._known:
            soft_labels = self._truth[index].float()
            known = soft_labels.sum(dim=0)
            truth = soft_labels[1:].sum(dim=0) / known.clamp(min=1)
            planes = [self._images[index, 0].float(), as_plane(self._drafts[index]), truth]
            self._known[index] = torch.stack(planes), known > 127
        return self._known[index]
