"""Patients and their splits."""

from collections import Counter

from django.db import transaction
from django.db.models import Count

from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Patient, Split
from imaging.errors import InputError


def next_split(project: Project) -> Split:
    """Keep about 15% of patients for validation, from the fourth on, and 10% for testing, from the tenth."""
    counts = Counter(dict(project.patients.values_list("split").annotate(Count("pk"))))
    total = counts.total() + 1
    if counts[Split.VALIDATION] < (15 * total + 40) // 100:
        return Split.VALIDATION
    return Split.TEST if counts[Split.TEST] < total // 10 else Split.TRAIN


@transaction.atomic
def patient_named(project: Project, name: str, split: Split | None = None) -> Patient:
    """Find or create a patient. Without a `split`, a new patient is assigned one."""
    patient = lock_project(project).patients.filter(name=name).first()
    if patient is None:
        return project.patients.create(name=name, split=split or next_split(project))
    if split:
        set_split(patient, split)
    return patient


@transaction.atomic
def set_split(patient: Patient, split: Split) -> None:
    if split == patient.split:
        return
    if not Patient.objects.filter(pk=patient.pk, split_fixed=False).update(split=split):
        raise InputError(f"An iteration has used {patient.name} as a {patient.split} patient, so that split is fixed.")
    patient.split = split
    enqueue_once(PROPOSE, patient.project)
