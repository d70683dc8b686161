"""Lesion Dice at an unseen site under three ways of scaling intensities. Trainings are bounded by steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.accuracy import LESIONS_ALONE, across_sites
from benchmarks.stopwatch import shown
from imaging.recipes import LUNG_LESION_RECIPE
from imaging.volume import Volume
from models_zoo.example import Example
from models_zoo.networks.scan_view import CENTRE_HU
from models_zoo.networks.settings import COVLIAS_WINDOW_HU
from models_zoo.training.layers import train_layers

STEPS, SEEDS = 300, (0, 1)
# About the spread of a chest scan, so that a standardised one still looks like one to the rest of the code.
DEVIATION_HU = 450
WINDOW_HU, NO_WINDOW = LUNG_LESION_RECIPE.window_hu, (-2000, 2000)


def standardised(example: Example) -> Example:
    """Each scan gets the same mean and deviation."""

    @cache
    def volume() -> Volume:
        hu = example.volume().voxels.clip(*WINDOW_HU).astype(np.float32)
        return replace(
            example.volume(), voxels=((hu - hu.mean()) / hu.std() * DEVIATION_HU + CENTRE_HU).astype(np.int16)
        )

    return replace(example, volume=volume)


def dice_with(window_hu: tuple[int, int], seed: int, prepare: Callable[[Example], Example]) -> float:
    changes = {"window_hu": window_hu, "correctors_share": 0}
    by_site = across_sites(
        lambda site, examples: train_layers(examples, LESIONS_ALONE, steps=STEPS, changes=changes, seed=seed),
        prepare,
        LESIONS_ALONE,
    )
    return fmean(by_site.values())


def measure() -> dict[str, Any]:
    ways: dict[str, tuple[tuple[int, int], Callable[[Example], Example]]] = {
        "default_window": (WINDOW_HU, lambda example: example),
        "covlias_window": (COVLIAS_WINDOW_HU, lambda example: example),
        "standardised": (NO_WINDOW, cache(standardised)),
    }
    found: dict[str, Any] = {}
    for name, (window_hu, prepare) in ways.items():
        found |= shown({name: [dice_with(window_hu, seed, prepare) for seed in SEEDS]})
    return {"unseen_dice_by_normalisation_and_seed": found}
