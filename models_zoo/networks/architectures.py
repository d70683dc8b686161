"""The segmenters that a project can train. Listing them does not import torch."""

from dataclasses import dataclass
from enum import StrEnum

from imaging.errors import InputError

FAST = "fast"


class Decoder(StrEnum):
    PSPNET = "PSPNet"
    SEGNET = "SegNet"
    UNET = "UNet"


@dataclass(frozen=True)
class Architecture:
    """`encoder` names the timm model and weights it starts from, if any. Only the fast default has no `decoder`."""

    description: str
    encoder: str | None
    decoder: Decoder | None = None


COVLIAS_ENCODERS = {
    "": ("a plain encoder", None),
    "vgg-": ("VGG-16", "vgg16.tv_in1k"),
    "resnet-": ("ResNet-50", "resnet50.a1_in1k"),
}
ARCHITECTURES = {FAST: Architecture("Fast: a narrow U-Net, made for a CPU", "resnet18.tv_in1k")} | {
    prefix + decoder.lower(): Architecture(f"{decoder} on {words}", encoder, decoder)
    for prefix, (words, encoder) in COVLIAS_ENCODERS.items()
    for decoder in Decoder
}


def architecture_named(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise InputError(f"There is no model {name!r}; choose {', '.join(ARCHITECTURES)}.")
    return ARCHITECTURES[name]
