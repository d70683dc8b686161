"""The job of one iteration: train a model for each layer, validate it, and record it."""

from typing import Any

from django.conf import settings

from annotator.guidance.machine_labels import machine_examples
from annotator.iterations.examples import example_of, take_readings
from annotator.iterations.models import Iteration
from annotator.iterations.recording import Candidate, record_candidates
from annotator.iterations.scheduling import training_slices
from annotator.iterations.summary import describe_iteration
from annotator.iterations.validation import objection_to_lungs, validate
from annotator.iterations.versions import active_versions, load_models
from annotator.jobs.models import Job
from annotator.scans.models import Split
from imaging.errors import InputError
from imaging.layers import LUNGS
from imaging.progress import Progress, part_of
from models_zoo.training.layers import train_layers

TRAINING_SHARE = 0.9


def run_iteration(job: Job, progress: Progress) -> dict[str, Any]:
    if finished := Iteration.objects.filter(job=job).first():
        return describe_iteration(finished)
    project, architectures = job.project, job.arguments["architectures"]
    training, slices = take_readings(project, Split.TRAIN), training_slices(project)
    examples = [example_of(reading_id) for readings in training.values() for reading_id in readings]
    parents = {version.layer: version for version in active_versions(project)}
    previous = load_models(parents.values())
    machine_labelled = machine_examples(project, previous, len(examples))
    models = train_layers(
        [*examples, *machine_labelled.values()],
        [layer for layer in project.layers if layer.name in architectures],
        seconds=job.arguments["seconds"],
        architectures=architectures,
        start_from=previous,
        encoder_weights=settings.ENCODER_WEIGHTS,
        seed=project.iteration,
        on_progress=part_of(progress, 0, TRAINING_SHARE),
    )
    if not models:
        raise InputError("There is nothing to learn from yet. Confirm some slices of a training patient first.")
    scores = validate(project, models, project.classical_methods | previous, part_of(progress, TRAINING_SHARE, 1))
    candidates = {}
    for layer, model in models.items():
        inherited = parents[layer].patients.values_list("pk", flat=True) if layer in parents else []
        unchecked_lungs = layer == LUNGS and not scores[layer] and layer not in previous
        objection = objection_to_lungs(project, model) if unchecked_lungs else ""
        if layer in parents and (foreign := parents[layer].record.get("foreign_scans")):
            model.record["foreign_scans"] = foreign
        candidates[layer] = Candidate(model, {*training, *machine_labelled, *inherited}, scores[layer], objection)
    progress(1, "Saving the models")
    return describe_iteration(record_candidates(job, candidates, scans=len(examples), slices=slices))
