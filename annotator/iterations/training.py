"""The job of one iteration: train, validate, and keep the better model of each layer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading, SliceVersion
from annotator.annotation.truth import truth_readings
from annotator.files import store_file
from annotator.guidance.deciding import ask_for_ranking
from annotator.guidance.machine_labels import machine_examples
from annotator.iterations.models import Iteration, ModelVersion, ValidationScore
from annotator.iterations.scheduling import training_slices
from annotator.iterations.summary import describe_iteration
from annotator.iterations.validation import score_patient
from annotator.iterations.versions import activate, active_versions, load_models
from annotator.jobs.models import Job
from annotator.jobs.running import Progress
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Patient, Split
from imaging.errors import InputError
from models_zoo.example import Example
from models_zoo.layer_model import LayerModel
from models_zoo.training import train_layers

TRAINING_SHARE = 0.9


def confirmed_readings(project: Project, split: Split) -> QuerySet[Reading]:
    confirmed = SliceVersion.objects.filter(reading=OuterRef("pk"), current=True, any_confirmed=True)
    return truth_readings(project).filter(Exists(confirmed), scan__patient__split=split)


@transaction.atomic
def take_readings(project: Project, split: Split) -> dict[int, list[int]]:
    """The ids of a split's readings, by patient id. From now on those patients stay in that split."""
    readings = confirmed_readings(project, split)
    Patient.objects.filter(pk__in=readings.values("scan__patient"), split=split).update(split_fixed=True)
    by_patient = defaultdict(list)
    for patient_id, reading_id in readings.filter(scan__patient__split_fixed=True).values_list("scan__patient", "pk"):
        by_patient[patient_id].append(reading_id)
    return by_patient


def load_reading(reading_id: int) -> Reading:
    reading = Reading.objects.select_related("scan__project").filter(pk=reading_id).first()
    if reading is None:
        raise InputError("A patient was deleted while the iteration ran. Retry it.")
    return reading


def example_of(reading_id: int) -> Example:
    return Example(
        name=str(reading_id),
        volume=lambda: load_reading(reading_id).scan.volume(),
        truth=lambda layer: read_truth(load_reading(reading_id), layer),
    )


def run_iteration(job: Job, progress: Progress) -> dict[str, Any]:
    if finished := Iteration.objects.filter(job=job).first():
        return describe_iteration(finished)
    project = job.project
    training, slices = take_readings(project, Split.TRAIN), training_slices(project)
    examples = [example_of(reading_id) for readings in training.values() for reading_id in readings]
    parents = {version.layer: version for version in active_versions(project)}
    previous = load_models(parents.values())
    machine_labelled = machine_examples(project, previous, len(examples))
    models = train_layers(
        [*examples, *machine_labelled.values()],
        project.layers,
        seconds=job.arguments["seconds"],
        architecture=job.arguments["architecture"],
        start_from=previous,
        encoder_weights=settings.ENCODER_WEIGHTS,
        seed=project.iteration,
        on_progress=lambda fraction, message: progress(TRAINING_SHARE * fraction, message),
    )
    if not models:
        raise InputError("There is nothing to learn from yet. Confirm some slices of a training patient first.")
    scores = validate(project, models, previous, progress)
    files = {layer: store_model(project, model) for layer, model in models.items()}
    progress(1, "Saving the models")
    with transaction.atomic():
        project = lock_project(project)
        project.iteration += 1
        project.save(update_fields=["iteration"])
        iteration = project.iterations.create(number=project.iteration, job=job, scans=len(examples), slices=slices)
        for layer, model in models.items():
            version = ModelVersion(
                project=project, iteration=iteration, layer=layer, file=files[layer], record=model.record
            )
            judge(version, scores[layer])
            inherited = parents[layer].patients.values_list("pk", flat=True) if layer in parents else []
            version.patients.set({*training, *machine_labelled, *inherited})
        ask_for_ranking(project)
    return describe_iteration(iteration)


def store_model(project: Project, model: LayerModel) -> str:
    return store_file(f"{project.folder}/models", ".safetensors", lambda file: file.write(model.to_bytes()))


def validate(
    project: Project, models: Mapping[str, LayerModel], previous: Mapping[str, LayerModel], progress: Progress
) -> dict[str, list[ValidationScore]]:
    patients = take_readings(project, Split.VALIDATION)
    scores = defaultdict(list)
    for done, (patient_id, readings) in enumerate(patients.items()):
        fraction = TRAINING_SHARE + (1 - TRAINING_SHARE) * done / len(patients)
        progress(fraction, f"Measuring validation patient {done + 1} of {len(patients)}")
        for layer, score in score_patient(map(load_reading, readings), models, previous).items():
            score.patient_id = patient_id
            scores[layer].append(score)
    return scores


def judge(version: ModelVersion, scores: Sequence[ValidationScore]) -> None:
    """Save the version with its scores, and put it to use unless validation shows it to be worse."""
    version.active, version.accepted = False, True
    if scores:
        version.validation_dice = fmean(score.dice for score in scores)
        version.previous_dice = fmean(score.previous_dice for score in scores)
        version.accepted = version.validation_dice >= version.previous_dice
    version.save()
    for score in scores:
        score.version = version
    ValidationScore.objects.bulk_create(scores)
    if version.accepted:
        activate(version)
