"""A ResNet encoder narrow enough for a CPU, and how it inherits from a full one."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from models_zoo.unet import Convolution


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


def slim_resnet(widths: Sequence[int]) -> list[nn.Module]:
    """ResNet's stem, and the first block of each of its first three stages."""
    first, second, third = widths
    stem = nn.Sequential(Convolution(3, first, 7, stride=2), nn.ReLU(inplace=True))
    return [stem, Block(first, first, 1), Block(first, second, 2), Block(second, third, 2)]


def inherit(encoder: nn.ModuleList, resnet: Mapping[str, Tensor]) -> None:
    """Fill a slim ResNet with the channels of a full one that have most say in the layers after them."""

    def strongest(norm: str, reader: str, count: int) -> Tensor:
        alive = resnet[f"{norm}.running_var"] > 1e-4
        say = resnet[f"{norm}.weight"].abs() * alive * resnet[f"{reader}.weight"].float().square().sum((0, 2, 3)).sqrt()
        return say.topk(count).indices

    def take(target: nn.Module, filters: str, norm: str, outputs: Tensor, inputs: Tensor) -> None:
        parts = ("weight", "bias", "running_mean", "running_var")
        state = {f"norm.{part}": resnet[f"{norm}.{part}"][outputs] for part in parts}
        target.load_state_dict(state | {"filters.weight": resnet[f"{filters}.weight"][outputs][:, inputs]})

    stem = encoder.get_submodule("0.0")
    kept = strongest("bn1", "layer1.0.conv1", len(stem.get_parameter("norm.weight")))
    take(stem, "conv1", "bn1", kept, torch.arange(3))
    for stage, block in enumerate(encoder[1:], start=1):
        assert isinstance(block, Block)
        name, width, inputs = f"layer{stage}.0", len(block.first.norm.weight), kept
        if stage > 1:
            kept = (
                (resnet[f"{name}.bn2.weight"].abs() + resnet[f"{name}.downsample.1.weight"].abs()).topk(width).indices
            )
            take(block.shortcut, f"{name}.downsample.0", f"{name}.downsample.1", kept, inputs)
        middle = strongest(f"{name}.bn1", f"{name}.conv2", width)
        take(block.first, f"{name}.conv1", f"{name}.bn1", middle, inputs)
        take(block.second, f"{name}.conv2", f"{name}.bn2", kept, middle)
