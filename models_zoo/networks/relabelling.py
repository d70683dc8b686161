"""Using a segmenter after its layer's labels have been added to, merged, retired or reordered."""

import copy
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from imaging.layers import Layer

if TYPE_CHECKING:
    from models_zoo.networks.segmenter import Segmenter

# For background and then each label, the channels of a segmenter that now stand for it.
Groups = list[list[int]]
# A new label starts this far below background, as in an untrained network.
NEW_LABEL_LOGIT = -3.0


def groups_of(values: Sequence[int], layer: Layer) -> Groups:
    """For a segmenter of the labels `values`. Those that the layer has lost count as background."""
    former = dict(layer.former_values)
    present = [now if (now := former.get(value, value)) in layer.values else 0 for value in (0, *values)]
    return [[channel for channel, now in enumerate(present) if now == value] for value in (0, *layer.values)]


class Regrouped(nn.Module):
    """Gives each group the sum of its channels' probabilities, which is 0 for an empty one."""

    def __init__(self, segmenter: nn.Module, groups: Groups) -> None:
        super().__init__()
        self.segmenter, self.groups = segmenter, groups

    def forward(self, planes: Tensor) -> Tensor:
        logits = self.segmenter(planes).float()
        return torch.stack([logits[:, group].logsumexp(dim=1) for group in self.groups], dim=1)


def with_new_head(segmenter: "Segmenter", groups: Groups) -> "Segmenter":
    """A copy to train on, with one channel for each group. `groups` must list every channel once.

    No single channel can give a sum of probabilities, so a merged label starts from the mean of its parts.
    """
    segmenter, classes = copy.deepcopy(segmenter), sum(map(len, groups))
    head = segmenter.head
    assert head.bias is not None
    weights, biases = (tensor.detach().unflatten(0, (classes, -1)) for tensor in (head.weight, head.bias))
    sources = [[0], *(group or [0] for group in groups[1:])]
    shifts = [0, *(math.log(len(group)) if group else NEW_LABEL_LOGIT for group in groups[1:])]
    head.weight = nn.Parameter(torch.cat([weights[source].mean(dim=0) for source in sources]))
    head.bias = nn.Parameter(torch.cat([biases[s].mean(dim=0) + by for s, by in zip(sources, shifts, strict=True)]))
    head.out_channels = len(head.bias)
    return segmenter


def trainable_copy(segmenter: "Segmenter", values: list[int], layer: Layer) -> nn.Module:
    """A copy that starts from the very same answers for merged and retired labels, and can learn new ones."""
    groups = groups_of(values, layer)
    new = [value for value, group in zip(layer.values, groups[1:], strict=True) if not group]
    widened = with_new_head(segmenter, [[channel] for channel in range(len(values) + 1)] + [[] for _ in new])
    return widened if values == layer.values else Regrouped(widened, groups_of(values + new, layer))
