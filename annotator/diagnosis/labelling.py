"""A project's classes, the readers' calls, and the class that each scan is taken to have."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from django.db import transaction
from django.db.models import QuerySet

from active_learning.diagnosis.classes import ScanClass
from annotator.accounts.models import User
from annotator.annotation.choosing_truth import lock_scan
from annotator.audit.changes import changes_between
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.diagnosis.models import Call, ClassList, classes_of
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Scan
from imaging.burden.severity import LOBES
from imaging.errors import InputError

MAX_CLASSES = 20


def counted_scans(project: Project) -> QuerySet[Scan]:
    return project.scans.exclude(status=Scan.Status.EXCLUDED)


def table_names(project: Project) -> list[str]:
    """The diagnoses that case tables gave, each in one spelling."""
    names = counted_scans(project).exclude(diagnosis="").order_by("diagnosis").values_list("diagnosis", flat=True)
    return list({name.casefold(): name for name in names.distinct()}.values())


@transaction.atomic
def set_classes(project: Project, classes: Sequence[ScanClass]) -> None:
    names = {each.name for each in classes}
    if not 2 <= len({name.casefold() for name in names}) == len(classes) <= MAX_CLASSES:
        raise InputError(f"Give 2 to {MAX_CLASSES} classes, each with a name of its own.")
    if {each.positive for each in classes if each.learned} != {True, False}:
        raise InputError("Of the classes that are learned, at least one must count towards risk and one must not.")
    calls = Call.objects.filter(scan__project=lock_project(project)).values_list("first", "final").distinct()
    if lost := sorted({name for pair in calls for name in pair} - names):
        raise InputError(f"Readers have already used {', '.join(lost)}, so the list must keep that.")
    if changed := changes_between({"classes": _listed(classes_of(project))}, {"classes": _listed(classes)}):
        audit(Action.CHANGED, f"Changed the {changed}", project=project)
    nothing_to_audit()
    ClassList.objects.update_or_create(project=project, defaults={"classes": [asdict(each) for each in classes]})


def _listed(classes: Sequence[ScanClass]) -> str:
    return ", ".join(each.name + " (risk)" * each.positive + " (not learned)" * (not each.learned) for each in classes)


@transaction.atomic
def make_call(scan: Scan, reader: User, name: str) -> None:
    if name not in [each.name for each in classes_of(scan.project)]:
        raise InputError("That is not one of this project's classes.")
    lock_scan(scan)
    call = scan.calls.filter(reader=reader).first() or Call(scan=scan, reader=reader)
    if changed := changes_between({"call": call.final}, {"call": name}):
        audit(Action.CHANGED, f"Changed their {changed}{', after the suggestion' * call.asked}", scan=scan)
    nothing_to_audit()
    call.first, call.final = call.first if call.asked else name, name
    call.save()


@transaction.atomic
def score_severity(scan: Scan, reader: User, scores: Mapping[int, int | None]) -> list[int | None]:
    """`scores` are by the lobe's position. The other lobes stay as they are, and all five are returned."""
    lock_scan(scan)
    before = scan.severities.filter(reader=reader).values_list("lobes", flat=True).first() or [None] * len(LOBES)
    lobes = [scores.get(position, score) for position, score in enumerate(before)]
    if changed := changes_between(dict(zip(LOBES, before, strict=True)), dict(zip(LOBES, lobes, strict=True))):
        audit(Action.CHANGED, f"Changed their severity score: {changed}", scan=scan)
    nothing_to_audit()
    scan.severities.update_or_create(reader=reader, defaults={"lobes": lobes})
    return lobes


def table_classes(project: Project, classes: Sequence[ScanClass]) -> dict[int, ScanClass]:
    """By scan number, wherever the case table's diagnosis names one of `classes`."""
    named = {each.name.casefold(): each for each in classes}
    diagnoses = counted_scans(project).values_list("pk", "diagnosis")
    return {pk: named[name.casefold()] for pk, name in diagnoses if name.casefold() in named}


def reference_classes(project: Project, classes: Sequence[ScanClass]) -> dict[int, ScanClass]:
    """The table's diagnosis, or else the first call of most readers. No suggestion can have swayed either."""
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for scan_id, name in Call.objects.filter(scan__in=counted_scans(project)).values_list("scan_id", "first"):
        votes[scan_id][name] += 1
    called = {pk: each for pk, cast in votes.items() for each in classes if 2 * cast[each.name] > cast.total()}
    return called | table_classes(project, classes)
