"""The nine networks of COVLIAS (Suri et al., 2023): PSPNet, SegNet and UNet, each on a plain encoder, VGG or ResNet."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import timm
import torch
from segmentation_models_pytorch.decoders.pspnet.decoder import PSPDecoder
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoder
from torch import Tensor, nn
from torch.nn import functional

from models_zoo.networks.architectures import Architecture, Decoder
from models_zoo.networks.unet import Convolution, widened

PLAIN_WIDTHS = (64, 128, 256, 256)
UNET_WIDTHS = (128, 64, 32, 16)
PSP_WIDTH, SEGNET_LAST_WIDTH = 256, 32
# Every halving, SegNet's extra one included, must come out even.
SIZE_STEP = 32


class PlainEncoder(nn.Module):
    """One convolution a stage, with pooling between the stages."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(Convolution(before, after) for before, after in pairwise([inputs, *widths]))

    def forward(self, planes: Tensor) -> list[Tensor]:
        maps = [self.stages[0](planes).relu_()]
        for stage in self.stages[1:]:
            maps.append(stage(functional.max_pool2d(maps[-1], 2)).relu_())
        return maps


class SegNetDecoder(nn.Module):
    """Enlarges by putting each value back where max pooling found it. Only those places cross from the encoder.

    ResNet shrinks by strides and has no such places of its own, so they are found the same way in its maps.
    """

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        widths = [*reversed(channels), SEGNET_LAST_WIDTH]
        self.stages = nn.ModuleList(Convolution(before, after) for before, after in pairwise(widths))

    def forward(self, maps: list[Tensor]) -> Tensor:
        decoded = functional.max_pool2d(maps[-1], 2)
        for stage, encoded in zip(self.stages, reversed(maps), strict=True):
            _, places = functional.max_pool2d(encoded.detach(), 2, return_indices=True)
            # Unpooling has no bfloat16 kernel on a CPU.
            decoded = stage(functional.max_unpool2d(decoded.float(), places, (2, 2))).relu_()
        return decoded


class Covlias(nn.Module):
    """UNet and SegNet use four stages of the encoder. PSPNet uses three, so that it pools at an eighth of the size."""

    def __init__(self, architecture: Architecture, biases: Sequence[float], sequences: int = 1) -> None:
        super().__init__()
        self.kind, stages = architecture.decoder, 3 if architecture.decoder is Decoder.PSPNET else 4
        self.encoder: nn.Module
        if architecture.encoder:
            backbone = timm.create_model(
                architecture.encoder, in_chans=3 * sequences, features_only=True, out_indices=range(stages)
            )
            self.encoder, channels = backbone, backbone.feature_info.channels()  # type: ignore[union-attr,operator]
            self.starts_whole = backbone.feature_info.reduction()[0] == 1  # type: ignore[union-attr,operator]
        else:
            channels = PLAIN_WIDTHS[:stages]
            self.encoder, self.starts_whole = PlainEncoder(3 * sequences, channels), True
        if self.kind is Decoder.SEGNET:
            self.decoder, width = SegNetDecoder(channels), SEGNET_LAST_WIDTH
        elif self.kind is Decoder.UNET:
            self.decoder, width = UnetDecoder([3 * sequences, *channels], UNET_WIDTHS, n_blocks=stages), UNET_WIDTHS[-1]
        else:
            self.decoder, width = PSPDecoder(channels, out_channels=PSP_WIDTH), PSP_WIDTH
        self.head = nn.Conv2d(width, len(biases), 3, padding=1)
        self.head.bias = nn.Parameter(torch.tensor(biases, dtype=torch.float32))

    def forward(self, planes: Tensor) -> Tensor:
        rows, columns = planes.shape[2:]
        planes = functional.pad(planes, (0, -columns % SIZE_STEP, 0, -rows % SIZE_STEP), mode="replicate")
        maps = self.encoder(planes)
        if self.kind is not Decoder.SEGNET:
            maps = [planes, *(functional.max_pool2d(each, 2) if self.starts_whole else each for each in maps)]
        logits = functional.interpolate(self.head(self.decoder(maps)), planes.shape[2:], mode="bilinear")
        return logits[..., :rows, :columns]

    def inherit(self, weight: Callable[[str], Tensor]) -> None:
        # timm flattens VGG's `features.N` to `features_N` when it cuts the classifier off.
        own = self.encoder.state_dict().items()
        self.encoder.load_state_dict(
            {name: widened(weight(name.replace("features_", "features.")), like) for name, like in own}
        )
