"""The job of one iteration: train a model for each layer, and adopt those that are better."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from django.conf import settings

from annotator.annotation.models import ReadingLayer
from annotator.iterations.adopting import Candidate, adopt_the_better
from annotator.iterations.checkpoints import TrainingInput, forget_checkpoint, resumable, save_checkpoint
from annotator.iterations.examples import examples_of, take_truths, unlabelled_scans
from annotator.iterations.held_back import HeldBack, hold_back, restricted
from annotator.iterations.in_use import FOREIGN, FOREIGN_UNLABELLED, InUse, in_use, load_model
from annotator.iterations.models import Iteration, LearnedTruth
from annotator.iterations.summary import describe_iteration
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.scans.models import Split
from imaging.errors import InputError
from imaging.progress import Progress, part_of
from models_zoo.networks.layer_model import LayerModel
from models_zoo.training.layers import train_layers

TRAINING_SHARE = 0.9


def run_iteration(job: Job, progress: Progress, keep: Collection[str] = ()) -> dict[str, Any]:
    """The layers in `keep` are not trained."""
    if finished := Iteration.objects.filter(job=job).first():
        return describe_iteration(finished)
    project, before = job.project, in_use(job.project)
    architectures = {name: network for name, network in project.architectures.items() if name not in keep}
    training, validation = take_truths(project, Split.TRAIN), take_truths(project, Split.VALIDATION)
    validated = {part.layer_id for part in validation}
    held = {
        name: hold_back(used.layer, training, used.version)
        for name, used in before.items()
        if name in architectures and used.layer.id not in validated
    }
    layers = [layer for layer in project.layers if layer.name in architectures]
    parents = {name: used.version for name, used in before.items() if used.version}
    seconds = float(job.arguments["seconds"])
    basis = repr((project.iteration, layers, architectures, [x.pk for x in parents.values()], seconds))
    given, checkpoint = resumable(TrainingInput(job, basis, training, held))
    models = train_layers(
        [restricted(example, given.held, to_held_back=False) for _, example in examples_of(project, given.training)],
        layers,
        seconds=seconds,
        unlabelled={layer.name: unlabelled_scans(project, layer) for layer in layers},
        validation=[example for _, example in examples_of(project, validation)],
        architectures=architectures,
        start_from={name: load_model(version) for name, version in parents.items()},
        resume=checkpoint,
        encoder_weights=settings.ENCODER_WEIGHTS,
        seed=project.iteration,
        on_progress=part_of(progress, 0, TRAINING_SHARE),
        on_checkpoint=partial(save_checkpoint, given),
    )
    if not models:
        raise InputError("There is nothing to learn from yet. Confirm some slices of a training patient first.")
    candidates = [
        candidate_of(project, model, before[name], given.training, given.held.get(name, {}))
        for name, model in models.items()
    ]
    iteration = adopt_the_better(job, candidates, before, validation, part_of(progress, TRAINING_SHARE, 1))
    forget_checkpoint(project)
    return describe_iteration(iteration)


def candidate_of(
    project: Project, model: LayerModel, before: InUse, training: Sequence[ReadingLayer], held: HeldBack
) -> Candidate:
    """It has learned from what it really read, and from all that the model it continued had."""
    read = {int(name) for name in model.record["examples"]}
    patients = set(project.scans.filter(pk__in=read).values_list("patient", flat=True))
    seen = set(project.scans.filter(pk__in=model.record["unlabelled_examples"]).values_list("patient", flat=True))
    pins: dict[int, tuple[int, int, list[int]]] = {}
    parent = before.version
    if parent and parent.record["settings"]["architecture"] == model.name:
        patients |= set(parent.patients.values_list("pk", flat=True))
        seen |= set(parent.unlabelled_patients.values_list("pk", flat=True))
        pins = {row.scan_id: (row.reading_id, row.revision, row.held_back) for row in parent.learned_truths.all()}
        model.record.update({key: parent.record[key] for key in (FOREIGN, FOREIGN_UNLABELLED) if key in parent.record})
    for part in training:
        if part.layer_id == before.layer.id and part.scan_id in read:
            pins[part.scan_id] = (part.reading_id, part.revision, held.get(part.scan_id, []))
    truths = [
        LearnedTruth(scan_id=scan, reading_id=reading, revision=revision, held_back=held_back)
        for scan, (reading, revision, held_back) in pins.items()
    ]
    return Candidate(before.layer, model, patients, truths, training, held, unlabelled_patients=seen - patients)
