"""The league tables, each beside a border-only and a shuffled-label control."""

import sys
from functools import partial
from typing import Any

import numpy as np

from active_learning.diagnosis.choices import CNNS, CONTROL, FEATURE_LEARNERS, LEAGUE, NETWORKS, ClassifierRecipe
from active_learning.diagnosis.recipes import extract, trainer
from benchmarks.diagnosis import sets
from imaging.metrics.classification import risk_measures
from models_zoo.classifiers.backbones import MissingWeights
from models_zoo.classifiers.calibrated import TrainingSet, cross_validate

FOLDS = 5
CNN_STEPS = 120
SHUFFLES = 3
SHOWN = ("AUC", "Accuracy", "Sensitivity", "Specificity", "F1", "MCC", "Accuracy over all classes")
FOR_PATCHES = [*LEAGUE, *(ClassifierRecipe("fargs", learner) for learner in FEATURE_LEARNERS if learner != "svm")]
FOR_PICTURES = [*FOR_PATCHES, *(ClassifierRecipe(name, "svm") for name in NETWORKS), *map(ClassifierRecipe.parse, CNNS)]
PATCH_RECIPE = ClassifierRecipe("ltrp_var", "svm")
CONFOUNDING = {
    "ct-classes": "COVID-19 against anything else. The classes come from different sources, as the border shows.",
    "xray-classes": "COVID-19 against pneumonia and normal. The classes come from different collections, as the border "
    "shows, and the COVID-19 patients are guessed from file names.",
    "patches": "A patch's border is itself lesion or lung, so it is no control for the source. Density alone separates "
    "most patches, and doubtful ones, under half lesion, are left out. The 32 mm size was chosen after patches of 24 "
    "native pixels had done worse on the same folds; both are reported.",
}


def score(recipe: ClassifierRecipe, pictures: sets.PictureSet, labels: Any) -> dict[str, float]:
    examples = TrainingSet(
        pictures.cached(recipe.features, partial(extract, recipe.features)), labels, pictures.patients
    )
    probabilities = cross_validate(trainer(recipe, labels.max() + 1, CNN_STEPS), examples, FOLDS)
    measures = risk_measures(labels, probabilities, [0])
    print(f"{pictures.name}: {recipe.title}, AUC {measures['AUC']:.3f}", file=sys.stderr, flush=True)
    return {name: round(measures[name], 3) for name in SHOWN}


def table(pictures: sets.PictureSet, recipes: list[ClassifierRecipe], not_run: dict[str, str]) -> dict[str, Any]:
    rows = {}
    for recipe in recipes:
        try:
            if recipe.title not in not_run:
                rows[recipe] = score(recipe, pictures, pictures.labels)
        except MissingWeights as error:
            not_run[recipe.title] = str(error)
    ranked = sorted(rows, key=lambda recipe: -rows[recipe]["AUC"])
    shuffled = (np.random.default_rng(seed).permutation(pictures.labels) for seed in range(SHUFFLES))
    return {
        "pictures_by_class": np.bincount(pictures.labels).tolist(),
        "patients": len(set(pictures.patients)),
        "confounding": CONFOUNDING[pictures.name],
        "best": ranked[0].title,
        "border_auc": score(CONTROL, pictures, pictures.labels)["AUC"],
        "shuffled_auc": [score(ranked[0], pictures, labels)["AUC"] for labels in shuffled],
        "classifiers": {recipe.title: rows[recipe] for recipe in ranked}
        | {recipe.title: "not run" for recipe in recipes if recipe not in rows},
    }


def measure() -> dict[str, Any]:
    """`ct_auc` is the best of many on the same folds, which flatters it a little. The patches' recipe is fixed."""
    not_run: dict[str, str] = {}
    patches, native = table(sets.patches(), FOR_PATCHES, not_run), sets.patches(side_mm=None)
    ct, xray = (table(sets.classes(name), FOR_PICTURES, not_run) for name in ("ct-classes", "xray-classes"))
    return {
        "ct_auc": ct["classifiers"][ct["best"]]["AUC"],
        "ct_border_auc": ct["border_auc"],
        "xray_auc": xray["classifiers"][xray["best"]]["AUC"],
        "xray_border_auc": xray["border_auc"],
        "patch_auc": patches["classifiers"][PATCH_RECIPE.title]["AUC"],
        "patch_auc_at_native_pixels": score(PATCH_RECIPE, native, native.labels)["AUC"],
        "patch_border_auc": patches["border_auc"],
        "cnn_steps": CNN_STEPS,
        "tables": {"ct-classes": ct, "xray-classes": xray, "patches": patches},
        "not_run": not_run,
    }
