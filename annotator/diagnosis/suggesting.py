"""Applying the project's classifier to a scan."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from active_learning.diagnosis.choices import ClassifierRecipe
from active_learning.diagnosis.evidence import heat_map, likeness
from active_learning.diagnosis.pictures import sampled_slices
from active_learning.diagnosis.recipes import extract, new_learner
from annotator.diagnosis.features import looks_of, pictures_of, rows_of
from annotator.diagnosis.models import Classifier, Suggestion
from annotator.files import local_path
from annotator.jobs.models import Job
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.progress import Progress
from models_zoo.classifiers.calibrated import Calibrated

CASES = "cases.npz"
SIMILAR_CASES = 5


@dataclass(frozen=True, eq=False)
class Loaded:
    """`cases` has the `scans`, `patients`, `labels` and `looks` of what it was trained on."""

    recipe: ClassifierRecipe
    calibrated: Calibrated
    cases: dict[str, NDArray]


@lru_cache(maxsize=2)
def _load(file: str, text: str, classes: int) -> Loaded:
    recipe = ClassifierRecipe.parse(text)
    with zipfile.ZipFile(local_path(file)) as archive:
        calibrated = Calibrated.read(archive, new_learner(recipe, classes), classes)
        return Loaded(recipe, calibrated, dict(np.load(io.BytesIO(archive.read(CASES)))))


def loaded(classifier: Classifier) -> Loaded:
    return _load(classifier.file, classifier.recipe, len(classifier.classes))


def suggestion_fields(classifier: Classifier, indices: Sequence[int], by_slice: NDArray) -> dict[str, Any]:
    return {
        "classifier": classifier,
        "slices": dict(zip(map(str, indices), by_slice.round(4).tolist(), strict=True)),
        "probabilities": by_slice.mean(axis=0).tolist(),
    }


def suggest(classifier: Classifier, scan: Scan) -> Suggestion:
    if made := Suggestion.objects.filter(scan=scan).first():
        return made
    model = loaded(classifier)
    by_slice = model.calibrated.probabilities(rows_of(scan, model.recipe.features, soft_tissue=classifier.soft_tissue))
    standing = Suggestion.Standing.SEEN if scan.patient_id in model.cases["patients"] else Suggestion.Standing.UNSEEN
    fields = suggestion_fields(classifier, sampled_slices(scan.slices), by_slice)
    return Suggestion.objects.get_or_create(scan=scan, defaults=fields | {"standing": standing})[0]


def similar_cases(classifier: Classifier, scan: Scan) -> list[dict[str, Any]]:
    """The nearest scan of each of the nearest other patients."""
    model, found = loaded(classifier), {}
    looks = looks_of(scan, model.recipe, soft_tissue=classifier.soft_tissue)
    cases, alike = model.cases, likeness(looks, model.cases["looks"])
    for case in np.argsort(-alike):
        if (patient := cases["patients"][case]) != scan.patient_id and patient not in found:
            name = classifier.classes[cases["labels"][case]]
            found[patient] = {"scan": int(cases["scans"][case]), "label": name, "likeness": float(alike[case])}
    return list(found.values())[:SIMILAR_CASES]


def explain_slice(suggestion: Suggestion, scan: Scan, index: int) -> None:
    model, weights = loaded(suggestion.classifier), settings.ENCODER_WEIGHTS
    pictures = pictures_of(scan, [index], soft_tissue=suggestion.classifier.soft_tissue)
    label = int(np.argmax(suggestion.probabilities))
    method, heat = heat_map(model.recipe, model.calibrated, pictures[0], label, model.cases["looks"], weights)
    (probabilities,) = model.calibrated.probabilities(extract(model.recipe.features, pictures, weights))
    fields = {"method": method, "heat": heat.tolist(), "probabilities": probabilities.tolist()}
    suggestion.heat_maps.get_or_create(index=index, defaults=fields)


def run_suggesting(job: Job, progress: Progress) -> dict[str, Any]:
    """Every member can read a job's result, so it says nothing of the suggestion."""
    scan, index = job.project.scans.filter(pk=job.arguments["scan_id"]).first(), job.arguments["index"]
    classifier = Classifier.objects.filter(project=job.project).first()
    if scan is None or classifier is None:
        raise InputError("The scan or the classifier has been deleted.")
    suggestion = suggest(classifier, scan)
    if suggestion.similar is None:
        Suggestion.objects.filter(pk=suggestion.pk).update(similar=similar_cases(classifier, scan))
    if index is not None and not suggestion.heat_maps.filter(index=index).exists():
        explain_slice(suggestion, scan, index)
    scan.calls.filter(reader=job.requested_by, asked=True, shown_risk=None).update(
        shown_risk=suggestion.risk,
        shown_positive=classifier.risk_names,
        shown_fairly=suggestion.standing != Suggestion.Standing.SEEN,
    )
    return {"summary": "The suggestion is ready."}
