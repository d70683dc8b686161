"""Measuring new models against what is in use, and recording them as an iteration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING

from django.core.files.storage import default_storage
from django.db import transaction

from annotator.annotation.models import ReadingLayer
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.files import store_file
from annotator.iterations.choosing import activate
from annotator.iterations.examples import examples_of
from annotator.iterations.held_back import HeldBack, restricted
from annotator.iterations.in_use import InUse, pipeline_for
from annotator.iterations.models import Iteration, LearnedTruth, ModelVersion, ValidationScore
from annotator.iterations.validation import measure
from annotator.jobs.kinds import RANK
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.wording import counted
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.progress import Progress, part_of
from models_zoo.classical.methods import METHODS
from models_zoo.evaluation import evaluate

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel

NEGLIGIBLE_DICE = 0.005
UNMEASURED = "There is too little confirmed work to measure it on, so it is not used."


@dataclass
class Candidate:
    """A new model of one layer, with the `patients` and the `truths` that it has learned from.

    Without validation patients it is measured on the slices `held_back` from `training`. If there are none either, it
    is used only if the lead asked for this very model, which makes it `wanted`.
    """

    layer: Layer
    model: "LayerModel"
    patients: set[int] = field(default_factory=set)
    truths: list[LearnedTruth] = field(default_factory=list)
    training: Sequence[ReadingLayer] = ()
    held_back: HeldBack = field(default_factory=dict)
    wanted: bool = False
    unlabelled_patients: set[int] = field(default_factory=set)


def store_model(project: Project, model: "LayerModel") -> str:
    return store_file(f"{project.folder}/models", ".safetensors", lambda file: file.write(model.to_bytes()))


def depth_of(project: Project, layer: Layer) -> int:
    return 1 + depth_of(project, project.layer(layer.within)) if layer.within else 0


def adopt_the_better(
    job: Job,
    candidates: Sequence[Candidate],
    before: Mapping[str, InUse],
    validation: Sequence[ReadingLayer],
    progress: Progress,
) -> Iteration:
    """A layer is decided before those that lie within it, so that each is measured as readers would get it."""
    project, after, versions = job.project, dict(before), []
    candidates = sorted(candidates, key=lambda candidate: depth_of(project, candidate.layer))
    try:
        for candidate in candidates:
            stored = {"record": dict(candidate.model.record), "file": store_model(project, candidate.model)}
            versions.append(ModelVersion(project=project, layer_id=candidate.layer.id, active=False, **stored))
        offered = {c.layer.name: InUse(c.layer, version) for c, version in zip(candidates, versions, strict=True)}
        scores = []
        for done, (candidate, version) in enumerate(zip(candidates, versions, strict=True)):
            name, step = candidate.layer.name, part_of(progress, done / len(versions), (done + 1) / len(versions))
            scores.append(compare(project, candidate, before, after | {name: offered[name]}, validation, step))
            if version.accepted and (harm := harm_within(project, name, after, offered, validation, step)):
                version.accepted = False
                version.record["verdict"] = f"{version.record.get('verdict', '')} {harm}".strip()
            if version.accepted:
                after[name] = offered[name]
        progress(1, "Saving the models")
        return record(job, candidates, versions, scores)
    except BaseException:
        for unused in versions:
            default_storage.delete(unused.file)
        raise


def compare(
    project: Project,
    candidate: Candidate,
    before: Mapping[str, InUse],
    proposed: Mapping[str, InUse],
    validation: Sequence[ReadingLayer],
    progress: Progress,
) -> list[ValidationScore]:
    """Set whether the proposed version is accepted, and return its unsaved validation scores."""
    name, version = candidate.layer.name, proposed[candidate.layer.name].version
    assert version
    old = measure(project, before, name, validation, part_of(progress, 0, 0.5))
    new = measure(project, proposed, name, validation, part_of(progress, 0.5, 1))
    scores = [
        ValidationScore(patient_id=pk, dice=new[pk].dice, previous_dice=old[pk].dice, assisted=new[pk].assisted)
        for pk in sorted(old.keys() & new.keys())
    ]
    if scores:
        version.accepted = sum(score.dice - score.previous_dice for score in scores) > 0
        return scores
    parts = [part for part in candidate.training if part.scan_id in candidate.held_back]
    examples = [
        (patient, restricted(example, {name: candidate.held_back}, to_held_back=True))
        for patient, example in examples_of(project, parts)
    ]
    results = [evaluate(pipeline_for(each), name, examples, progress=progress)[0] for each in (proposed, before)]
    if results[0]:
        dice, previous = (fmean(score.mean_dice for score in result.values()) for result in results)
        slices = counted(sum(map(len, candidate.held_back.values())), "confirmed slice")
        version.accepted = dice > previous
        note = f"On {slices} that it did not train on, its Dice was {dice:.3f}, against {previous:.3f} before."
    else:
        version.accepted = candidate.wanted
        note = "Nothing is confirmed that it could be measured on." if candidate.wanted else UNMEASURED
    version.record |= {"verdict": note}
    return []


def harm_within(
    project: Project,
    name: str,
    proposers: Mapping[str, InUse],
    offered: Mapping[str, InUse],
    validation: Sequence[ReadingLayer],
    progress: Progress,
) -> str:
    """A sentence if a layer's new model lowers the Dice of a model whose masks are cleaned against that layer."""
    for inner, used in proposers.items():
        model = used if used.version else offered.get(inner)
        if used.layer.within != name or model is None:
            continue
        old, new = (
            measure(project, {**proposers, inner: model, name: outer}, inner, validation, progress)
            for outer in (proposers[name], offered[name])
        )
        if old:
            was, now = (fmean(score.dice for score in each.values()) for each in (old, new))
            if now < was - NEGLIGIBLE_DICE:
                return f"It would lower the validation Dice of {inner} from {was:.3f} to {now:.3f}, so it is not used."
    return ""


@transaction.atomic
def record(
    job: Job,
    candidates: Sequence[Candidate],
    versions: Sequence[ModelVersion],
    scores: Sequence[Sequence[ValidationScore]],
) -> Iteration:
    project = lock_project(job.project)
    involved = {pk for each in candidates for pk in each.patients | each.unlabelled_patients}
    involved |= {score.patient_id for each in scores for score in each}
    if project.patients.filter(pk__in=involved).count() < len(involved):
        raise InputError("A patient was deleted while the job ran. Retry it.")
    project.iteration += 1
    project.save(update_fields=["iteration"])
    trained = [candidate.model.record for candidate in candidates if not candidate.wanted]
    read = {key: max((each[key] for each in trained), default=0) for key in ("scans", "slices")}
    iteration = project.iterations.create(number=project.iteration, job=job, **read)
    made = ", ".join(version.layer.name for version in versions) or "no layer"
    audit(
        Action.CHANGED, f"Finished iteration {iteration.number} (job {job.pk}), with models for {made}", project=project
    )
    for candidate, version, own_scores in zip(candidates, versions, scores, strict=True):
        version.iteration = iteration
        version.save()
        version.patients.set(candidate.patients)
        version.unlabelled_patients.set(candidate.unlabelled_patients)
        for score in own_scores:
            score.version = version
        for truth in candidate.truths:
            truth.version = version
        ValidationScore.objects.bulk_create(own_scores)
        LearnedTruth.objects.bulk_create(candidate.truths)
        if version.accepted and version.layer.model not in METHODS:
            activate(version)
    enqueue_once(RANK, project)
    return iteration
