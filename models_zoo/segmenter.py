"""The network that proposes a layer's mask from the pictures alone."""

import math
from collections.abc import Callable

from torch import Tensor

from models_zoo.architectures import Architecture
from models_zoo.crops import segmenter_batch
from models_zoo.device import run
from models_zoo.fitting import Budget, fit, overlap_loss
from models_zoo.settings import Settings
from models_zoo.slice_bank import SliceBank
from models_zoo.slim_resnet import slim_resnet
from models_zoo.unet import UNet


def build_segmenter(architecture: Architecture, classes: int) -> UNet:
    """An untrained network from three neighbouring slices to one logit per class, background first."""
    widths = architecture.encoder_widths
    # Most of a scan is background, and a short training has no steps to spare for learning that.
    biases = [3 + math.log(classes - 1)] + [0] * (classes - 1)
    return UNet(slim_resnet(widths), [widths[0], *widths], architecture.decoder_widths, biases)


def fit_segmenter(
    segmenter: UNet,
    bank: SliceBank,
    settings: Settings,
    budget: Budget,
    on_step: Callable[[float], None] = lambda fraction: None,
) -> list[float]:
    """Train in place. A network in `eval` mode keeps its normalisation statistics, as fine-tuning wants."""

    def next_loss() -> Tensor:
        images, shares = segmenter_batch(bank, settings)
        return overlap_loss(run(segmenter, images), shares)

    return fit(segmenter, next_loss, budget, settings.learning_rate, on_step)
