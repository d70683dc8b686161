"""The network that proposes a layer's mask from the pictures alone."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from torch import Tensor, nn

from models_zoo.networks.architectures import Architecture, architecture_named
from models_zoo.networks.device import run
from models_zoo.networks.pretrained import load_pretrained
from models_zoo.networks.settings import Settings
from models_zoo.networks.slim_resnet import SlimResNet
from models_zoo.training.crops import segmenter_batch
from models_zoo.training.fitting import Budget, fit, overlap_loss
from models_zoo.training.slice_bank import SliceBank

if TYPE_CHECKING:
    from models_zoo.networks.covlias import Covlias

Segmenter: TypeAlias = "SlimResNet | Covlias"


def build_segmenter(architecture: Architecture, classes: int, sequences: int = 1, width: int = 1) -> Segmenter:
    """An untrained network from three slices of each sequence to one logit per class, background first."""
    # Most of a scan is background, and a short training has no steps to spare for learning that.
    biases = [3 + math.log(classes - 1)] + [0] * (classes - 1)
    if architecture.decoder is None:
        return SlimResNet(biases, sequences, width)
    from models_zoo.networks.covlias import Covlias  # timm takes seconds to import.

    return Covlias(architecture, biases, sequences)


def new_segmenter(
    name: str, classes: int, encoder_weights: Path | None = None, sequences: int = 1, width: int = 1
) -> tuple[Segmenter, str]:
    """A network to start training from, and a sentence that says where its weights came from."""
    architecture = architecture_named(name)
    segmenter = build_segmenter(architecture, classes, sequences, width)
    if architecture.encoder is None:
        return segmenter, "A plain encoder trains from scratch."
    return segmenter, load_pretrained(segmenter.inherit, architecture.encoder, encoder_weights)


def fit_segmenter(
    segmenter: nn.Module,
    bank: SliceBank,
    settings: Settings,
    budget: Budget,
    on_step: Callable[[float], None] = lambda fraction: None,
    *,
    pseudo_labelled: SliceBank | None = None,
    losses: list[float] | None = None,
) -> list[float]:
    """Train in place. A network in `eval` mode keeps its normalisation statistics, as fine-tuning wants.

    While `pseudo_labelled` holds anything, half of each batch comes from it.
    """

    def next_loss() -> Tensor:
        banks = [bank, pseudo_labelled] if pseudo_labelled else [bank]
        images, soft_labels, unreviewed = segmenter_batch(banks, settings)
        return overlap_loss(run(segmenter, images), soft_labels, unreviewed)

    return fit(segmenter, next_loss, budget, settings.learning_rate, on_step, losses)
