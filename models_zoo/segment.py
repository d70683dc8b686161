"""Replaced by `models_zoo.pipeline`, and deleted when its last caller has moved."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from imaging.layers import Layer
from imaging.masks import Mask
from imaging.volume import Volume
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import Classical, Prediction

Proposers: TypeAlias = Mapping[str, Any]


def _run(volume: Volume, layers: Sequence[Layer], proposers: Proposers) -> dict[str, Prediction]:
    return Pipeline(layers, {n: Classical(p) if isinstance(p, str) else p for n, p in proposers.items()}).run(volume)


def segment(volume: Volume, layers: Sequence[Layer], proposers: Proposers) -> dict[str, Mask]:
    return {name: each.mask for name, each in _run(volume, layers, proposers).items()}


def cautions(volume: Volume, masks: Mapping[str, Mask], proposers: Proposers) -> dict[str, str]:
    return dict.fromkeys(masks, "")
