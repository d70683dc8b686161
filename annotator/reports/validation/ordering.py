"""Asking for a report."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from annotator.accounts.models import User
from annotator.imports.sealing import seal_text
from annotator.jobs.kinds import REPORT
from annotator.jobs.models import Job
from annotator.jobs.queueing import ask_for
from annotator.projects.models import Project
from imaging.errors import InputError


@dataclass(frozen=True)
class Order:
    """What to judge: an `iteration`'s models, two `readers`, or outside masks; with none, the models in use.

    Outside masks are at `paths`, or were uploaded for one `layer` to the import `upload`.
    """

    iteration: int | None = None
    readers: Sequence[str] | None = None
    paths: str = ""
    upload: int | None = None
    layer: str = ""
    rules: Sequence[str] = ()
    split: str | None = None
    site_seconds: float | None = None

    @property
    def has_outside_masks(self) -> bool:
        return bool(self.paths) or self.upload is not None

    @property
    def subject(self) -> str:
        if self.readers:
            return " against ".join(self.readers)
        if self.iteration is not None:
            return f"iteration {self.iteration}"
        return "outside masks" if self.has_outside_masks else "the models in use"


def sealed_paths(project: Project, masks: Sequence[tuple[str, Path]]) -> str:
    """File names may identify patients, and a job's arguments are kept."""
    return seal_text([[project.layer(layer).name, str(path.absolute())] for layer, path in masks]) if masks else ""


def record_report(project: Project, order: Order, by: User | None = None) -> Job:
    """Create the report's job, for the caller to send or to run."""
    if sum([order.iteration is not None, bool(order.readers), order.has_outside_masks]) > 1:
        raise InputError("A report judges one thing: an iteration's models, outside masks, or a reader.")
    if order.iteration and order.iteration > project.iteration:
        raise InputError(f"There is no iteration {order.iteration}; the project has finished {project.iteration}.")
    if order.readers and len(set(order.readers)) != 2:
        raise InputError("Choose two different readers.")
    if order.rules and not order.has_outside_masks:
        raise InputError("Only outside masks have values to map.")
    if order.upload is not None:
        project.layer(order.layer)
        if not project.imports.filter(pk=order.upload, owner=by, job=None, choices=None).exists():
            raise InputError("The uploaded masks are not there. Upload them again.")
    return ask_for(f"a report on {order.subject}", REPORT, project, by=by, **asdict(order))
