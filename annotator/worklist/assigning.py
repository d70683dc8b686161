"""A lead's choice of who reads what, and of each patient's split."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from annotator.annotation import holding
from annotator.annotation.choosing_truth import settle_scans
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Scan, Split
from annotator.scans.patients import move_to_split
from annotator.wording import counted
from annotator.worklist.listing import patients_of
from imaging.errors import InputError

NO_PLACE = "finished, in review, excluded, or without a place for them"


def in_words(names: Iterable[str]) -> str:
    return " and ".join(names) or "the pool"


@transaction.atomic
def assign(project: Project, scans: QuerySet[Scan], reader_ids: list[int]) -> dict[str, Any]:
    """Give the scans to these readers and to nobody else, and say what came of it. No readers means the pool."""
    project = lock_project(project)
    readers = list(holding.team_of(project).filter(pk__in=reader_ids).order_by("username"))
    if len(readers) < len(set(reader_ids)):
        raise InputError("Scans can be assigned only to active members of the project.")
    if len(readers) > project.readers_per_scan:
        raise InputError(
            f"Each scan of this project has {counted(project.readers_per_scan, 'reader')}; choose no more."
        )
    before: dict[int, dict[str, str]] = defaultdict(dict)
    held = holding.holders(project).filter(scan__in=scans).order_by("reader__username")
    for scan_id, name, state in held.values_list("scan", "reader__username", "state"):
        before[scan_id][name] = state
    given = holding.assign(project, scans, readers)
    if not given:
        raise InputError(
            f"Nothing was assigned: these scans are {NO_PLACE}. To have one read again, return it in Review."
        )
    settle_scans(project, project.scans.filter(pk__in=given).exclude(status=Scan.Status.NEW))

    names = [reader.username for reader in readers]
    to = in_words(names)
    texts = {pk: f"Assigned the scan from {in_words(before[pk])} to {to}" for pk in given if names or before[pk]}
    audit(Action.CHANGED, texts, project=project, scans=texts)

    notes = []
    begun = {name for pk in given for name, state in before[pk].items() if state in holding.BEGUN} - set(names)
    if begun:
        use = "but blinded readers start afresh" if project.readers_per_scan > 1 else "and can be continued from a copy"
        notes.append(f"What {' and '.join(sorted(begun))} had begun is kept, {use}.")
    if left := scans.count() - len(given):
        notes.append(f"Left out {counted(left, 'scan')}: {NO_PLACE}.")
    return {"summary": f"Gave {counted(len(given), 'scan')} to {to}.", "notes": notes}


@transaction.atomic
def move_patients(project: Project, scan_ids: list[int], split: Split) -> None:
    """Move the patients of these scans to a split: all of them, or none."""
    lock_project(project)
    patients = patients_of(project, scan_ids)
    moving = list(project.scans.filter(patient__in=patients.exclude(split=split)).values_list("pk", "patient__split"))
    move_to_split(project, patients, split)
    texts = {pk: f"Moved the scan's patient from the {former} split to the {split} split" for pk, former in moving}
    audit(Action.CHANGED, texts, project=project, scans=texts)
