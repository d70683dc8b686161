"""The segmenters that a project can train. Listing them does not import torch."""

from dataclasses import dataclass, field
from typing import Any

from imaging.errors import InputError


@dataclass(frozen=True)
class Architecture:
    """A U-Net on the first stages of a timm encoder, with one decoder width per skip connection, finest first."""

    description: str
    encoder: str
    decoder_widths: tuple[int, ...]
    encoder_options: dict[str, Any] = field(default_factory=dict)


ARCHITECTURES = {
    "fast": Architecture(
        "A slim U-Net on the first block of each of ResNet-18's first three stages",
        encoder="resnet18.a1_in1k",
        decoder_widths=(24, 48, 64),
        encoder_options={"layers": (1, 1, 1, 1)},
    ),
}


def architecture_named(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise InputError(f"There is no model {name!r}; choose {' or '.join(ARCHITECTURES)}.")
    return ARCHITECTURES[name]
