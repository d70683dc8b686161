"""Exporting a model version, and taking in one from another project or installation."""

from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.text import slugify

from annotator.accounts.models import User
from annotator.annotation.truth import truths
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.files import local_path, store_file
from annotator.iterations.adopting import Candidate, adopt_the_better
from annotator.iterations.examples import take_truths
from annotator.iterations.held_back import hold_back
from annotator.iterations.in_use import FOREIGN, FOREIGN_UNLABELLED, in_use, learned_scans, learned_without_truth
from annotator.iterations.models import Iteration, ModelVersion
from annotator.iterations.summary import describe_iteration
from annotator.jobs.kinds import IMPORT_MODEL
from annotator.jobs.models import Job
from annotator.jobs.queueing import ask_for
from annotator.projects.models import Project
from annotator.scans.models import Patient, Split
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.progress import Progress
from models_zoo.networks.bundle import Bundle
from models_zoo.networks.channels import Channel, positions_of


def file_name(version: ModelVersion) -> str:
    return (
        f"{slugify(f'{version.project.name} {version.layer.name} {version.iteration.number}', allow_unicode=True)}.zip"
    )


def bundle_of(version: ModelVersion) -> Bundle:
    about = {"iteration": version.iteration.number, "validation_dice": version.validation_dice, **version.record}
    for key in (FOREIGN, FOREIGN_UNLABELLED, "unlabelled_examples"):
        about.pop(key, None)
    layer = version.project.layer_by_id(version.layer_id)
    weights = local_path(version.file).read_bytes()
    return Bundle(layer, sorted(learned_scans(version)), about, weights, sorted(learned_without_truth(version)))


def write_model(version: ModelVersion, file: IO[bytes]) -> None:
    bundle_of(version).write(file)
    text = f"Exported the {version.layer.name} model of iteration {version.iteration.number}"
    audit(Action.EXPORTED, text, project=version.project)


def record_import(project: Project, file: Path | IO[bytes], by: User | None = None) -> Job:
    """Check what can be checked without torch, and create the job for the caller to send or to run."""
    bundle = Bundle.read(file)
    ours = project.layer(bundle.layer.name)
    if not _same_labels(bundle.layer, ours):
        raise InputError(f"The model's labels are {_listed(bundle.layer)}, but this project's are {_listed(ours)}.")
    _patients_learned_from(project, bundle)
    stored = store_file(f"{project.folder}/models", ".zip", bundle.write)
    return ask_for(f"the import of a model for {ours.name}", IMPORT_MODEL, project, by=by, file=stored)


def _same_labels(theirs: Layer, ours: Layer) -> bool:
    """Value for value, by coded meaning or by name. Ours may have more."""
    by_value = {label.value: label for label in ours.labels}
    return set(theirs.values) <= set(by_value) and all(
        (label.role and label.role == by_value[label.value].role)
        or label.name.casefold() == by_value[label.value].name.casefold()
        for label in theirs.labels
    )


def _listed(layer: Layer) -> str:
    return ", ".join(f"{label.value} {label.name}" for label in layer.labels)


def _patients_learned_from(project: Project, bundle: Bundle) -> tuple[set[int], set[int]]:
    """Those whose truth it has learned, and those of whom it has seen only the scans."""
    known, unlabelled = set(bundle.scans), set(bundle.unlabelled)
    scans = [scan for scan in project.scans.values_list("checksum", "patient", "patient__split") if scan[0] in known]
    if any(split != Split.TRAIN for _, _, split in scans):
        raise InputError(
            "The model learned from scans of this project's validation or test patients, so it cannot be used here."
        )
    taught = {patient for checksum, patient, _ in scans if checksum not in unlabelled}
    return taught, {patient for _, patient, _ in scans} - taught


def run_import(job: Job, progress: Progress) -> dict[str, Any]:
    """The model becomes an iteration, and is validated like any other."""
    from models_zoo.networks.layer_model import LayerModel

    if not (iteration := Iteration.objects.filter(job=job).first()):
        project, bundle = job.project, Bundle.read(local_path(job.arguments["file"]))
        model, before = LayerModel.from_bytes(bundle.weights), in_use(project)
        # Labels may have been merged or retired since it was trained, which this project knows nothing of.
        model = replace(model, values=[dict(bundle.layer.former_values).get(value, value) for value in model.values])
        if not set(model.values) <= {0, *bundle.layer.values}:
            raise InputError("The model's weights and its description disagree about its labels.")
        model.check()
        if project.sequences or project.scans.exists():
            ours = project.sequences or [{"name": "", "modality": project.scans.earliest("pk").modality}]
            positions_of(model.settings.channels, [Channel(each["name"], each["modality"]) for each in ours])
        origin = {"notes": ["Imported."], FOREIGN: bundle.scans, FOREIGN_UNLABELLED: bundle.unlabelled}
        model = replace(model, record=model.record | origin)
        with transaction.atomic():
            patients, seen = _patients_learned_from(project, bundle)
            Patient.objects.filter(pk__in=patients | seen).update(split_fixed=True)
        used = before[project.layer(bundle.layer.name).name]
        unseen = list(truths(project, used.layer, Split.TRAIN).exclude(scan__patient__in=patients))
        held_back = hold_back(used.layer, unseen, used.version)
        candidate = Candidate(
            used.layer, model, patients, training=unseen, held_back=held_back, wanted=True, unlabelled_patients=seen
        )
        iteration = adopt_the_better(job, [candidate], before, take_truths(project, Split.VALIDATION), progress)
    default_storage.delete(job.arguments["file"])
    return describe_iteration(iteration)
