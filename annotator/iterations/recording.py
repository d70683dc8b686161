"""Recording new models as an iteration, and keeping the better model of each layer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

from django.db import transaction

from annotator.files import store_file
from annotator.guidance.deciding import ask_for_ranking
from annotator.iterations.models import Iteration, ModelVersion, ValidationScore
from annotator.iterations.versions import activate
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.projects.services import lock_project

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel


@dataclass(frozen=True)
class Candidate:
    """A new model, the `patients` it has learned from, and its `scores`. `objection` is a reason not to use it."""

    model: "LayerModel"
    patients: Collection[int]
    scores: Sequence[ValidationScore]
    objection: str = ""


def record_candidates(job: Job, candidates: Mapping[str, Candidate], *, scans: int, slices: int) -> Iteration:
    files = {layer: store_model(job.project, candidate.model) for layer, candidate in candidates.items()}
    with transaction.atomic():
        project = lock_project(job.project)
        project.iteration += 1
        project.save(update_fields=["iteration"])
        iteration = project.iterations.create(number=project.iteration, job=job, scans=scans, slices=slices)
        for layer, candidate in candidates.items():
            record = candidate.model.record
            if candidate.objection:
                record = record | {"notes": [candidate.objection, *record["notes"]]}
            version = ModelVersion(project=project, iteration=iteration, layer=layer, file=files[layer], record=record)
            judge(version, candidate.scores, objected=bool(candidate.objection))
            version.patients.set(candidate.patients)
        ask_for_ranking(project)
    return iteration


def store_model(project: Project, model: "LayerModel") -> str:
    return store_file(f"{project.folder}/models", ".safetensors", lambda file: file.write(model.to_bytes()))


def judge(version: ModelVersion, scores: Sequence[ValidationScore], *, objected: bool = False) -> None:
    """Save the version with its scores, and put it to use unless it is worse or the lead wants a classical method."""
    version.active, version.accepted = False, not objected
    if scores:
        version.validation_dice = fmean(score.dice for score in scores)
        version.previous_dice = fmean(score.previous_dice for score in scores)
        version.accepted = version.validation_dice >= version.previous_dice
    version.save()
    for score in scores:
        score.version = version
    ValidationScore.objects.bulk_create(scores)
    if version.accepted and version.layer not in version.project.classical_methods:
        activate(version)
