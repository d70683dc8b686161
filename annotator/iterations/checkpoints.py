"""The checkpoint of a project's unfinished iteration, on the machine that ran it."""

import json
import logging
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.annotation.models import ReadingLayer
from annotator.durability import draft_folder, flush_to_disk, sweep_drafts
from annotator.files import cache_folder
from annotator.iterations.held_back import HeldBack
from annotator.jobs.models import Job
from annotator.projects.models import Project
from imaging.errors import InputError

if TYPE_CHECKING:
    from models_zoo.training.checkpoint import Checkpoint

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingInput:
    """What a job learns from: the `training` truths but for the slices `held` back. `basis` says from which models,
    for which labels and for how long.
    """

    job: Job
    basis: str
    training: Sequence[ReadingLayer]
    held: Mapping[str, HeldBack]

    @property
    def revisions(self) -> dict[str, int]:
        return {str(part.pk): part.revision for part in self.training}


def checkpoint_path(project: Project) -> Path:
    return cache_folder() / project.folder / "checkpoint.zip"


def forget_checkpoint(project: Project) -> None:
    checkpoint_path(project).unlink(missing_ok=True)
    sweep_drafts(checkpoint_path(project).parent)


def save_checkpoint(given: TrainingInput, checkpoint: "Checkpoint") -> None:
    """If it cannot be written, the earlier one stays and the training goes on: there may be room by its end."""
    path = checkpoint_path(given.job.project)
    about = {"job": given.job.pk, "basis": given.basis, "revisions": given.revisions, "held": given.held}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_folder(path.parent) as folder:
            with zipfile.ZipFile(folder / path.name, "w") as archive:
                archive.writestr("input.json", json.dumps(about))
                archive.writestr("training.zip", checkpoint.to_bytes())
            flush_to_disk(folder / path.name)
            (folder / path.name).replace(path)
    except OSError as error:
        logger.warning("The checkpoint of project %s was not written: %s.", given.job.project_id, error.strerror)


def resumable(given: TrainingInput) -> tuple[TrainingInput, "Checkpoint | None"]:
    """The interrupted job goes on with the revisions that it began with, unless one is no longer the truth. Another
    job goes on from its checkpoint only if nothing at all has changed.
    """
    from models_zoo.training.checkpoint import Checkpoint

    project = given.job.project
    try:
        with zipfile.ZipFile(checkpoint_path(project)) as archive:
            about = json.loads(archive.read("input.json"))
            checkpoint = Checkpoint.from_bytes(archive.read("training.zip"))
    except FileNotFoundError:
        return given, None
    except (zipfile.BadZipFile, KeyError, InputError):
        logger.warning("The checkpoint of project %s is damaged, so its iteration starts again.", project.pk)
        return given, None
    revisions, models = about["revisions"], (checkpoint.finished | checkpoint.in_training).values()
    unlabelled = {name for model in models for name in model.record["unlabelled_examples"]}
    if not (
        about["basis"] == given.basis
        and (about["job"] == given.job.pk or revisions == given.revisions)
        and revisions.keys() <= given.revisions.keys()
        and project.scans.filter(pk__in=unlabelled).count() == len(unlabelled)
    ):
        return given, None
    training = [part for part in given.training if str(part.pk) in revisions]
    for part in training:
        part.revision = revisions[str(part.pk)]
    held = {name: {int(scan): slices for scan, slices in each.items()} for name, each in about["held"].items()}
    return TrainingInput(given.job, given.basis, training, held), checkpoint
