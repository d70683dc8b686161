"""Deleting patients, with everything that came from them."""

from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet

from annotator.diagnosis.deleting import delete_classifiers
from annotator.exports.archives import delete_exports_of
from annotator.files import delete_folder
from annotator.iterations.models import ModelVersion
from annotator.jobs.kinds import TRAIN, JobKind, Queue
from annotator.jobs.models import Job
from annotator.jobs.queueing import cancel, enqueue
from annotator.jobs.running import Progress
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.reports.study.planning import copies_of
from annotator.reports.validation.storing import delete_reports_of
from annotator.scans.models import Patient, Scan

ERASE_FILES = JobKind("Deletion", "annotator.worklist.deleting.erase_files", Queue.IMPORTS)


def models_trained_on(patients: QuerySet[Patient]) -> list[str]:
    versions = ModelVersion.objects.filter(pk__in=patients.values("model_versions")).select_related("iteration")
    return [f"{v.layer}, iteration {v.iteration.number}{' (active)' if v.active else ''}" for v in versions]


def effects_of_deleting(patients: QuerySet[Patient]) -> dict[str, Any]:
    return {
        "patients": list(patients.order_by("name").values_list("name", flat=True)),
        "scans": Scan.objects.filter(patient__in=patients).count(),
        "models": models_trained_on(patients),
    }


def account_of_deleting(patients: QuerySet[Patient]) -> str:
    """For the audit log, which must not keep their names."""
    scans = ", ".join(str(pk) for pk in Scan.objects.filter(patient__in=patients).values_list("pk", flat=True))
    models = "; ".join(models_trained_on(patients)) or "none"
    return f"Deleted {patients.count()} patient(s), with the scans numbered {scans}. Models trained on them: {models}."


@transaction.atomic
def delete_patients(project: Project, patients: QuerySet[Patient]) -> None:
    """The rows go at once. A job then erases the files, so that a crash in between cannot leave them behind."""
    lock_project(project)
    # It may have read their slices already, and would leave a model that nothing connects with them.
    for iteration in Job.objects.filter(project=project, state=Job.State.RUNNING).of_kind(TRAIN):
        cancel(iteration)
    folders = [patient.folder for patient in patients]
    for patient in patients:
        for copy in copies_of(patient):
            delete_patients(copy.project, Patient.objects.filter(pk=copy.pk))
        delete_exports_of(patient)
        delete_reports_of(patient)
        delete_classifiers(patient.classifiers.all())
        patient.delete()
    project.imports.exclude(report=None).delete()  # Their reports name the files that the scans came from.
    enqueue(ERASE_FILES, project, folders=folders)


def erase_files(job: Job, progress: Progress) -> dict[str, Any]:
    for folder in job.arguments["folders"]:
        delete_folder(folder)
    if settings.EMBEDDED:
        # Deleted rows live on in SQLite's write-ahead log until it is emptied.
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return {"summary": f"Erased the files of {len(job.arguments['folders'])} patient(s)."}
