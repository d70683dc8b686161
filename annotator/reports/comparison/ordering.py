"""Asking for a comparison."""

from collections.abc import Sequence

from annotator.accounts.models import User
from annotator.annotation.truth import truth_readings
from annotator.iterations.choosing import check_choices
from annotator.jobs.kinds import COMPARE
from annotator.jobs.models import Job
from annotator.jobs.queueing import record_job
from annotator.projects.models import Project
from annotator.reports.validation.cases import Case, cases_of
from annotator.scans.models import Split
from imaging.errors import InputError


def usable_cases(project: Project, layer: str) -> list[Case]:
    """A comparison chooses a model, so test patients have no part in it."""
    return [case for case in cases_of(truth_readings(project), layer) if case.split != Split.TEST]


def record_comparison(
    project: Project, layer: str, models: Sequence[str], seconds: float, by: User | None = None
) -> Job:
    """Create the job, for the caller to send or to run."""
    for name in models:
        check_choices(project, {layer: name})
    cases = usable_cases(project, layer)
    if not any(case.split == Split.TRAIN for case in cases):
        raise InputError(f"No training patient has confirmed {layer}, so there is nothing to learn from.")
    if all(case.split == Split.TRAIN for case in cases) and len({case.site for case in cases}) == 1:
        raise InputError(f"A comparison needs confirmed {layer} of a validation patient, or from a second site.")
    return record_job(COMPARE, project, by=by, layer=layer, models=list(dict.fromkeys(models)), seconds=seconds)
