"""Asking for a comparison."""

from collections.abc import Sequence

from annotator.accounts.models import User
from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import truths
from annotator.iterations.choosing import check_choices
from annotator.jobs.kinds import COMPARE
from annotator.jobs.models import Job
from annotator.jobs.queueing import ask_for
from annotator.projects.models import Project
from annotator.scans.models import Split
from imaging.errors import InputError
from imaging.layers import Layer


def usable_truths(project: Project, layer: Layer) -> list[ReadingLayer]:
    """A comparison chooses a model, so test patients have no part in it."""
    return list(truths(project, layer).exclude(scan__patient__split=Split.TEST))


def record_comparison(
    project: Project, layer: str, models: Sequence[str], seconds: float, by: User | None = None
) -> Job:
    """Create the job, for the caller to send or to run."""
    for name in models:
        check_choices(project, {layer: name})
    parts = usable_truths(project, project.layer(layer))
    splits = {part.scan.patient.split for part in parts}
    if Split.TRAIN not in splits:
        raise InputError(f"No training patient has confirmed {layer}, so there is nothing to learn from.")
    if Split.VALIDATION not in splits and len({part.scan.site for part in parts}) == 1:
        raise InputError(f"A comparison needs confirmed {layer} of a validation patient, or from a second site.")
    names = list(dict.fromkeys(models))
    what = f"a comparison of {', '.join(names)} on {layer}"
    return ask_for(what, COMPARE, project, by=by, layer=layer, models=names, seconds=seconds)
