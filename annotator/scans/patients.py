"""Patients and their splits."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Count, QuerySet

from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Patient, Split
from annotator.wording import counted
from imaging.errors import InputError

ANY_SPLIT = (Split.TRAIN, Split.VALIDATION, Split.TEST)


def next_split(project: Project, among: Sequence[Split]) -> Split:
    """Keep about 15% of patients for validation, from the fourth on, and 10% for testing, from the tenth.

    Test patients beyond that share came as a test set, and ask for no more validation patients.
    """
    counts = Counter(dict(project.patients.values_list("split").annotate(Count("pk"))))
    total = counts.total() + 1
    surplus = max(0, counts[Split.TEST] - total // 10)
    if Split.VALIDATION in among and counts[Split.VALIDATION] < (15 * (total - surplus) + 40) // 100:
        return Split.VALIDATION
    return Split.TEST if Split.TEST in among and counts[Split.TEST] < total // 10 else among[0]


@transaction.atomic
def patient_named(
    project: Project, name: str, split: Split | None = None, among: Sequence[Split] = ANY_SPLIT
) -> Patient:
    """Find or create a patient. Without a `split`, a new one is assigned one from `among`, by default the first."""
    patient = lock_project(project).patients.filter(name=name).first()
    if patient is None:
        return project.patients.create(name=name, split=split or next_split(project, among))
    if split:
        set_split(patient, split)
    return patient


@transaction.atomic
def move_to_split(project: Project, patients: QuerySet[Patient], split: Split) -> None:
    """All of them, or none."""
    lock_project(project)
    moving = patients.exclude(split=split)
    moved = moving.filter(split_fixed=False).update(split=split)
    if used := moving.first():
        raise InputError(_why_fixed(used, others=moving.count() - 1))
    if moved:
        enqueue_once(PROPOSE, project)


def _why_fixed(patient: Patient, others: int) -> str:
    who = f"{patient.name} as a {patient.split} patient"
    more = f" So it is for {counted(others, 'other patient')}." if others else ""
    unread = " Models learn from scans that nobody has read, too." if patient.split == Split.TRAIN else ""
    return f"Nobody was moved. An iteration has used {who}, so that split is fixed.{more}{unread}"


def set_split(patient: Patient, split: Split) -> None:
    move_to_split(patient.project, Patient.objects.filter(pk=patient.pk), split)
    patient.split = split
