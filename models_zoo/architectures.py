"""The segmenters that a project can train. Listing them does not import torch."""

from dataclasses import dataclass

from imaging.errors import InputError


@dataclass(frozen=True)
class Architecture:
    """A U-Net on the first three stages of a ResNet, cut down to `encoder_widths` channels and one block each.

    `encoder` names the timm weights it starts from. `decoder_widths` go from fine to coarse.
    """

    encoder: str
    encoder_widths: tuple[int, int, int]
    decoder_widths: tuple[int, int, int]


ARCHITECTURES = {
    "fast": Architecture("resnet18.tv_in1k", encoder_widths=(32, 64, 128), decoder_widths=(16, 32, 48)),
}


def architecture_named(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise InputError(f"There is no model {name!r}; choose {' or '.join(ARCHITECTURES)}.")
    return ARCHITECTURES[name]
