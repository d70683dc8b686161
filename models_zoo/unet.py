"""The U-Net that every network here is made from."""

import math
from collections.abc import Sequence

import timm
from torch import Tensor, nn
from torch.nn import functional

from models_zoo.architectures import Architecture


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


class UNet(nn.Module):
    """Decodes the features of an encoder that halves the picture at each stage.

    Nothing is computed at full resolution, where a CPU would spend most of its time: the last layer answers for
    2 x 2 pixels at once. Skip connections are added, not joined, which keeps the decoder narrow.
    """

    def __init__(self, encoder: nn.Module, channels: Sequence[int], widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        deeper = [*widths[1:], channels[-1]]
        self.skips = nn.ModuleList(nn.Conv2d(c, width, 1) for c, width in zip(channels[:-1], widths, strict=True))
        self.lifts = nn.ModuleList(nn.Conv2d(c, width, 1, bias=False) for c, width in zip(deeper, widths, strict=True))
        self.blends = nn.ModuleList(convolution(width, width) for width in widths)
        self.head = nn.Conv2d(widths[0], outputs * 4, 3, padding=1)

    def forward(self, planes: Tensor) -> Tensor:
        *features, decoded = self.encoder(planes)
        for level in reversed(range(len(features))):
            rows, columns = features[level].shape[2:]
            lifted = functional.interpolate(self.lifts[level](decoded), scale_factor=2.0)[..., :rows, :columns]
            decoded = self.blends[level](self.skips[level](features[level]) + lifted)
        return functional.pixel_shuffle(self.head(decoded), 2)[..., : planes.shape[2], : planes.shape[3]]


def build_segmenter(architecture: Architecture, classes: int) -> UNet:
    """An untrained network from three neighbouring slices to one logit per class, background first."""
    stages = tuple(range(len(architecture.decoder_widths) + 1))
    encoder = timm.create_model(
        architecture.encoder, features_only=True, out_indices=stages, **architecture.encoder_options
    )
    network = UNet(encoder, encoder.feature_info.channels(), architecture.decoder_widths, classes)
    # Most of a scan is background, and a short training has no steps to spare for learning that.
    nn.init.normal_(network.head.weight, std=0.03)
    nn.init.zeros_(network.head.bias)
    nn.init.constant_(network.head.bias[:4], 3 + math.log(classes - 1))
    return network
