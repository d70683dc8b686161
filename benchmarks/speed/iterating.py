"""A project's iteration with default settings: train, validate, then propose and rank every unread scan anew.

Nearly every iteration continues from the one before, once a quarter more is confirmed. So a first iteration trains on
most of the fold's training scans, the rest are confirmed, and the second is the one that counts. Finished scans are
never proposed again, so all the volumes are in the project a second time, unread, as other patients'.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from annotator.annotation.models import Proposal
from annotator.annotation.proposals import proposal_mask
from annotator.guidance.models import Assessment
from annotator.iterations.choosing import activate
from annotator.iterations.scheduling import MIN_GROWTH, record_iteration
from annotator.jobs.models import Job
from annotator.jobs.running import run_job
from annotator.projects.models import Project
from annotator.projects.services import create_project
from annotator.scans.models import Scan, Split
from benchmarks.datasets import Case, covid_volumes
from benchmarks.fold_models import LAYERS
from benchmarks.own_installation import add_scan, confirm_truth
from benchmarks.stopwatch import shown, timed
from imaging.layers import LESIONS
from imaging.masks import Mask
from imaging.metrics.overlap import dice
from models_zoo.networks.layer_model import LayerModel
from models_zoo.pipeline import Pipeline


def iteration_seconds(fold: int, fold_models: Mapping[str, LayerModel]) -> dict[str, Any]:
    project = create_project("Iterations", LAYERS)
    held_out = [case for case in covid_volumes() if case.fold == fold]
    training = [(add_scan(project, c.example, c.patient), c) for c in covid_volumes() if c.fold != fold]
    unread = {c.example.name: add_scan(project, c.example, f"unread {c.patient}") for c in covid_volumes()}
    # As many as the app would set aside. They are there for the time that validating takes, and choose nothing.
    validation = [(add_scan(project, c.example, c.patient, Split.VALIDATION), c) for c in held_out[::2]]
    at_first = round(len(training) / (1 + MIN_GROWTH))
    rounds = []
    for newly_confirmed in ([*validation, *training[:at_first]], training[at_first:]):
        for scan, case in newly_confirmed:
            confirm_truth(scan, case.example)
        seconds_by_job = iterate(project)
        require_all_renewed(project, list(unread.values()), {scan.patient_id for scan, _ in training})
        proposals = {name: scan.proposals.get(layer__name=LESIONS, current=True) for name, scan in unread.items()}
        masks = {name: proposal_mask(unread[name], proposal) for name, proposal in proposals.items()}
        dices = {c.example.name: lesion_dice(masks[c.example.name], c) for c in held_out}
        figures = {"seconds": sum(seconds_by_job.values()), "seconds_by_job": seconds_by_job}
        rounds.append(shown(figures | {"dice": fmean(dices.values()), "dice_by_case": dices}))
    pipeline = Pipeline(LAYERS, fold_models)
    fold_dice = fmean(lesion_dice(pipeline.run(c.example.volume())[LESIONS].mask, c) for c in held_out)
    first, second = rounds
    return {
        "iteration_seconds": second["seconds"],
        "iteration_dice": second["dice"],
        "fold_model_dice": fold_dice,
        "iteration_dice_loss": fold_dice - second["dice"],
        "iteration_train_seconds": project.train_seconds,
        "iteration_scans": {"trained_on": len(training), "proposed_and_ranked": len(unread)},
        "iterations": {"first": first, "second": second},
    }


def iterate(project: Project) -> dict[str, float]:
    """The seconds of the iteration's job and of all that follow from it, run in turn as their workers would."""
    waiting = Job.objects.filter(state=Job.State.QUEUED).order_by("pk")
    waiting.delete()  # The first proposals of newly stored scans, which are no part of an iteration.
    iteration = record_iteration(project)
    seconds: dict[str, float] = defaultdict(float)
    while job := waiting.first():
        seconds[job.title] += timed(run_job, job.pk)[0]
        job.refresh_from_db()
        shown({job.title: job.message, "seconds": seconds[job.title]})
        if job.state != Job.State.DONE:
            raise RuntimeError(f"{job.title} is {job.state}: {job.message}")
        if job == iteration:
            for rejected in project.model_versions.filter(iteration__job=job, active=False):
                activate(rejected)
    return seconds


def require_all_renewed(project: Project, unread: Sequence[Scan], training_patients: set[int]) -> None:
    version = project.model_versions.get(layer__name=LESIONS, active=True)
    if not set(version.patients.values_list("pk", flat=True)) <= training_patients:
        raise RuntimeError("The model was trained on a held-out patient.")
    for made in (Proposal.objects.filter(current=True), Assessment.objects.all()):
        if made.filter(scan__in=unread, model=version).count() != len(unread):
            raise RuntimeError(f"Some scans have no {made.model.__name__.lower()} by the new model.")


def lesion_dice(mask: Mask, case: Case) -> float:
    truth = case.example.truth(LESIONS)
    assert truth is not None
    return dice(mask, truth)
