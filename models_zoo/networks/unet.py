"""The U-Net that every network here is made from."""

import copy
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval


class Convolution(nn.Module):
    """A convolution with batch normalisation."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.filters = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, planes: Tensor) -> Tensor:
        return self.norm(self.filters(planes))


class UNet(nn.Module):
    """Decodes the features of encoder `stages` that each halve the picture and give `channels` planes.

    Nothing is computed at full resolution, where a CPU would spend most of its time: the last layer answers for
    2 x 2 pixels at once. Skip connections are added, not joined, which keeps the decoder narrow.
    """

    def __init__(
        self, stages: Sequence[nn.Module], channels: Sequence[int], widths: Sequence[int], biases: Sequence[float]
    ) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(stages)
        deeper = [*widths[1:], channels[-1]]
        self.skips = nn.ModuleList(nn.Conv2d(c, width, 1) for c, width in zip(channels[:-1], widths, strict=True))
        self.lifts = nn.ModuleList(nn.Conv2d(c, width, 1, bias=False) for c, width in zip(deeper, widths, strict=True))
        self.blends = nn.ModuleList(Convolution(width, width) for width in widths)
        self.head = nn.Conv2d(widths[0], len(biases) * 4, 3, padding=1)
        self.head.bias = nn.Parameter(torch.tensor(biases, dtype=torch.float32).repeat_interleave(4))

    def forward(self, planes: Tensor) -> Tensor:
        decoded, features = planes, []
        for stage in self.encoder:
            features.append(decoded := stage(decoded))
        for level in reversed(range(len(self.blends))):
            rows, columns = features[level].shape[2:]
            lifted = functional.interpolate(self.lifts[level](decoded), scale_factor=2.0)[..., :rows, :columns]
            decoded = self.blends[level](self.skips[level](features[level]) + lifted).relu_()
        return functional.pixel_shuffle(self.head(decoded), 2)[..., : planes.shape[2], : planes.shape[3]]


class Corrector(UNet):
    """A small U-Net that answers with one logit: a weighted sum of its first input planes, weighed anew at each pixel.

    It starts from `weights`, so it is sensible before it has learned much, and its answer keeps the inputs' detail.
    """

    def __init__(self, inputs: int, weights: Sequence[float], channels: Sequence[int], widths: Sequence[int]) -> None:
        stages = [
            nn.Sequential(Convolution(before, after, stride=2), nn.ReLU(True), Convolution(after, after), nn.ReLU(True))
            for before, after in pairwise([inputs, *channels])
        ]
        super().__init__(stages, channels, widths, biases=[0, *weights])

    def forward(self, planes: Tensor) -> Tensor:
        answer = super().forward(planes)
        return answer[:, :1] + (answer[:, 1:] * planes[:, : answer.shape[1] - 1]).sum(dim=1, keepdim=True)


def widened(filters: Tensor, like: Tensor) -> Tensor:
    """Pretrained `filters` for as many inputs as those `like` has: each colour's weight is shared by the sequences."""
    if filters.ndim < 4 or filters.shape[1] != 3:
        return filters
    sequences = like.shape[1] // 3
    return filters.repeat_interleave(sequences, dim=1) / sequences


def folded(network: nn.Module) -> nn.Module:
    """A faster copy of a trained network, for inference only: its normalisation is folded into its filters."""
    network = copy.deepcopy(network).eval()
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, Convolution):
                setattr(parent, name, fuse_conv_bn_eval(child.filters, child.norm))
    return network
