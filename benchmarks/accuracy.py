"""Dice of the default models and the classical lungs, on patients and sites they were not trained on."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.datasets import FOLDS, WITHOUT_LESIONS, covid_slices, covid_volumes
from benchmarks.fold_models import LAYERS, SECONDS, fold_models, trained
from benchmarks.stopwatch import shown
from imaging.layers import LESIONS, LUNGS, Layer, preset
from imaging.masks import Mask
from imaging.metrics.overlap import dice
from models_zoo.example import Example
from models_zoo.networks.layer_model import LayerModel
from models_zoo.pipeline import Pipeline

# The two side studies train the lesion segmenter alone, for about as long as it gets in a fold.
SIDE_STUDY_SECONDS = 120
LESIONS_ALONE = [layer for layer in LAYERS if layer.name == LESIONS]


def measure() -> dict[str, Any]:
    return (
        shown(by_fold())
        | shown(infnet())
        | unseen_site()
        | {"fold_seconds": SECONDS, "side_study_seconds": SIDE_STUDY_SECONDS}
    )


def by_fold() -> dict[str, Any]:
    lesions, lungs, classical, false_ml = {}, {}, {}, None
    for case in covid_volumes():
        example, models = case.example, fold_models(case.fold)
        mask, truth = _both(example, LAYERS, LESIONS, models)
        if example.name == WITHOUT_LESIONS:
            false_ml = float(((mask != 0) & (truth == 0)).sum(axis=(1, 2)) @ example.volume().grid.voxel_ml)
        else:
            lesions[example.name] = dice(mask, truth)
        if example.truth(LUNGS) is not None:
            lungs[example.name] = dice(*_both(example, LAYERS, LUNGS, models))
            classical[example.name] = dice(*_both(example, LAYERS, LUNGS, {}))
    folds = {case.example.name: case.fold for case in covid_volumes()}
    return {
        "lesion_dice": fmean(lesions.values()),
        "lesion_dice_by_fold": [fmean(d for name, d in lesions.items() if folds[name] == fold) for fold in FOLDS],
        "lesion_dice_by_case": lesions,
        f"{WITHOUT_LESIONS}_false_positive_ml": false_ml,
        "lung_dice": fmean(lungs.values()),
        "classical_lung_dice": fmean(classical.values()),
    }


def infnet() -> dict[str, Any]:
    """A class's Dice is its mean over the test slices that hold it."""
    layers = [layer for layer in preset("covid") if layer.name == LESIONS]
    models = trained("infnet", covid_slices("train"), layers, SIDE_STUDY_SECONDS, correctors_share=0)
    pairs = [_both(example, layers, LESIONS, models) for example in covid_slices("test")]
    infection = [dice(_infection(mask), _infection(truth)) for mask, truth in pairs]
    by_class = {
        label.role: fmean(dice(mask, truth, label.value) for mask, truth in pairs if (truth == label.value).any())
        for label in layers[0].labels
    }
    return {"infnet_dice": fmean(infection), "infnet_dice_by_class": by_class}


def _infection(mask: Mask) -> Mask:
    return np.isin(mask, (1, 2)).astype(np.uint8)


def unseen_site() -> dict[str, Any]:
    by_site = across_sites(
        lambda site, others: trained(f"without-{site}", others, LESIONS_ALONE, SIDE_STUDY_SECONDS, correctors_share=0)
    )
    return {"unseen_site_dice": fmean(by_site.values()), "unseen_site_dice_by_test_site": by_site}


def across_sites(
    train: Callable[[str, list[Example]], Mapping[str, LayerModel]],
    prepare: Callable[[Example], Example] = lambda example: example,
    layers: Sequence[Layer] = LAYERS,
) -> dict[str, float]:
    """Each site's mean lesion Dice, by a model of the other site's scans."""
    cases, by_site = covid_volumes(), {}
    for site in sorted({case.site for case in cases}):
        models = train(site, [prepare(case.example) for case in cases if case.site != site])
        tested = [case.example for case in cases if case.site == site and case.example.name != WITHOUT_LESIONS]
        by_site[site] = fmean(dice(*_both(prepare(example), layers, LESIONS, models)) for example in tested)
    return by_site


def _both(example: Example, layers: Sequence[Layer], name: str, models: Mapping[str, LayerModel]) -> tuple[Mask, Mask]:
    """The proposal for one layer, as a project of `layers` would make it, and its truth."""
    truth = example.truth(name)
    assert truth is not None
    return Pipeline(layers, models).run(example.volume(), [name])[name].mask, truth
