"""The fast default: a U-Net on a ResNet narrow enough for a CPU, and how it inherits from a full one."""

from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from models_zoo.networks.unet import Convolution, UNet, widened

# Both go from fine to coarse.
ENCODER_WIDTHS, DECODER_WIDTHS = (32, 64, 128), (16, 32, 48)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.pool = nn.MaxPool2d(3, 2, padding=1) if stride == 1 else nn.Identity()
        self.first = Convolution(inputs, outputs, stride=stride)
        self.second = Convolution(outputs, outputs)
        self.shortcut = nn.Identity() if stride == 1 else Convolution(inputs, outputs, 1, stride)

    def forward(self, planes: Tensor) -> Tensor:
        planes = self.pool(planes)
        return (self.second(self.first(planes).relu_()) + self.shortcut(planes)).relu_()


class SlimResNet(UNet):
    """Its encoder is ResNet's stem, and the first block of each of its first three stages."""

    def __init__(self, biases: Sequence[float], sequences: int = 1, width: int = 1) -> None:
        first, second, third = (width * channels for channels in ENCODER_WIDTHS)
        stem = nn.Sequential(Convolution(3 * sequences, first, 7, stride=2), nn.ReLU(inplace=True))
        stages = [stem, Block(first, first, 1), Block(first, second, 2), Block(second, third, 2)]
        super().__init__(stages, [first, first, second, third], [width * each for each in DECODER_WIDTHS], biases)
        self._sequences = sequences

    def widened(self, width: int) -> Self:
        """A wider network that gives the same answers, since nothing of this one reads its new channels yet."""
        wider = type(self)([0] * (self.head.out_channels // 4), self._sequences, width)
        state = wider.state_dict()
        for name, weights in self.state_dict().items():
            if weights.ndim == 4:
                state[name][: len(weights)] = 0
            state[name][tuple(map(slice, weights.shape))] = weights
        return wider

    def inherit(self, weight: Callable[[str], Tensor]) -> None:
        """Take the channels of a full ResNet that have most say in the layers after them."""

        def strongest(norm: str, reader: str, count: int) -> Tensor:
            alive = weight(f"{norm}.running_var") > 1e-4
            say = (
                weight(f"{norm}.weight").abs()
                * alive
                * weight(f"{reader}.weight").float().square().sum((0, 2, 3)).sqrt()
            )
            return say.topk(count).indices

        def take(target: nn.Module, filters: str, norm: str, outputs: Tensor, inputs: Tensor) -> None:
            parts = ("weight", "bias", "running_mean", "running_var")
            state = {f"norm.{part}": weight(f"{norm}.{part}")[outputs] for part in parts}
            taken = widened(weight(f"{filters}.weight")[outputs][:, inputs], target.get_parameter("filters.weight"))
            target.load_state_dict(state | {"filters.weight": taken})

        stem = self.encoder.get_submodule("0.0")
        kept = strongest("bn1", "layer1.0.conv1", len(stem.get_parameter("norm.weight")))
        take(stem, "conv1", "bn1", kept, torch.arange(3))
        for stage, block in enumerate(self.encoder[1:], start=1):
            assert isinstance(block, Block)
            name, width, inputs = f"layer{stage}.0", len(block.first.norm.weight), kept
            if stage > 1:
                kept = (
                    (weight(f"{name}.bn2.weight").abs() + weight(f"{name}.downsample.1.weight").abs())
                    .topk(width)
                    .indices
                )
                take(block.shortcut, f"{name}.downsample.0", f"{name}.downsample.1", kept, inputs)
            middle = strongest(f"{name}.bn1", f"{name}.conv2", width)
            take(block.first, f"{name}.conv1", f"{name}.bn1", middle, inputs)
            take(block.second, f"{name}.conv2", f"{name}.bn2", kept, middle)
