"""Asking for the jobs, and the rules on who is shown a suggestion."""

from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction

from active_learning.diagnosis.choices import DEFAULTS, ClassifierRecipe
from annotator.accounts.models import User
from annotator.annotation.choosing_truth import lock_scan
from annotator.annotation.models import Reading
from annotator.audit.models import Action
from annotator.audit.recording import audit, repeated
from annotator.diagnosis.models import Classifier, Suggestion, classes_of
from annotator.jobs.kinds import CLASSIFY, MEASURE, SUGGEST, TABULATE, JobKind
from annotator.jobs.models import Job
from annotator.jobs.queueing import ask_for, enqueue, enqueue_once
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.errors import InputError


@dataclass(frozen=True)
class Order:
    """`outside` is the number of a project whose labelled scans are a test set."""

    recipes: list[str] = field(default_factory=lambda: list(DEFAULTS))
    folds: int = 5
    league: bool = False
    mirror: bool = False
    outside: int | None = None


def record_training(project: Project, order: Order, by: User | None = None) -> Job:
    for text in order.recipes:
        ClassifierRecipe.parse(text)
    if not classes_of(project):
        raise InputError("Choose the project's classes first.")
    if order.outside == project.pk:
        raise InputError("The outside test set must be another project.")
    what = f"a classifier, the best of {', '.join(order.recipes)}"
    what += f", tested on project {order.outside}" if order.outside else ""
    return ask_for(what, CLASSIFY, project, by=by, **asdict(order))


@transaction.atomic
def ask_for_table(project: Project) -> Job:
    job = enqueue_once(TABULATE, project)
    audit(Action.ASKED, f"Asked for the table of scans (job {job.pk})", project=project)
    return job


@transaction.atomic
def ask_for_burden(reading: Reading, by: User) -> Job:
    if not repeated("measured", reading.pk):
        audit(Action.ASKED, f"Asked for the burden of reading {reading.pk}", scan=reading.scan)
    return enqueue_unless_waiting(MEASURE, reading.scan.project, by, reading_id=reading.pk)


def enqueue_unless_waiting(kind: JobKind, project: Project, by: User, **arguments: Any) -> Job:
    waiting = project.jobs.of_kind(kind).filter(state=Job.State.QUEUED, requested_by=by)
    return next((job for job in waiting if job.arguments == arguments), None) or enqueue(
        kind, project, by=by, **arguments
    )


def why_no_suggestion(scan: Scan) -> str:
    """Empty if a reader who has made their call may have one."""
    classifier = Classifier.objects.filter(project=scan.project).first()
    if classifier is None:
        return "No classifier has been trained yet."
    if not classifier.gives_risk:
        return "The classifier was trained on other classes than today's. A lead can train it again."
    if reason := classifier.why_not_for(scan):
        return reason
    if scan.unassisted or (scan.project.readers_per_scan > 1 and not scan.project.share_proposal_when_blinded):
        return "This scan is read without AI help."
    return ""


def why_no_heat_map(scan: Scan) -> str:
    drawn_unaided = scan.is_held_out and not scan.is_xray and scan.status != Scan.Status.FINISHED
    return "This patient's masks are drawn unaided, so heat maps wait until the scan is finished." * drawn_unaided


@transaction.atomic
def ask_for_suggestion(scan: Scan, reader: User, index: int | None) -> Job:
    """Fix the reader's first call, and start on the suggestion. With `index`, explain that slice too."""
    if reason := why_no_suggestion(scan) or (why_no_heat_map(scan) if index is not None else ""):
        raise InputError(reason)
    if index is not None and index >= scan.slices:
        raise InputError(f"This scan has only {scan.slices} slices.")
    lock_scan(scan)
    if not scan.calls.filter(reader=reader).update(asked=True):
        raise InputError("Make your own call first.")
    what = "the classifier's suggestion" if index is None else f"the classifier's heat map of slice {index + 1}"
    audit(Action.ASKED, f"Asked for {what}", scan=scan)
    return enqueue_unless_waiting(SUGGEST, scan.project, reader, scan_id=scan.pk, index=index)


def suggestion_shown_to(reader: User, scan: Scan) -> Suggestion | None:
    if why_no_suggestion(scan) or not scan.calls.filter(reader=reader, shown_risk__isnull=False).exists():
        return None
    return Suggestion.objects.filter(scan=scan, similar__isnull=False).select_related("classifier").first()
