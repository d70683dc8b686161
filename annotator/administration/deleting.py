"""Deleting patients or a project, with everything that came from them."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.diagnosis.models import Classifier
from annotator.exports.models import Export
from annotator.iterations.checkpoints import forget_checkpoint
from annotator.iterations.models import ModelVersion
from annotator.jobs.kinds import ERASE_FILES, TRAIN
from annotator.jobs.models import Job
from annotator.jobs.queueing import cancel, enqueue
from annotator.projects.models import DeletedProject, Project
from annotator.projects.services import lock_project
from annotator.reports.models import Report
from annotator.scans.models import Patient, Scan
from annotator.stored_rows import delete_with_files
from annotator.wording import counted
from imaging.errors import InputError


def models_trained_on(patients: QuerySet[Patient]) -> list[str]:
    learned = Q(pk__in=patients.values("model_versions")) | Q(pk__in=patients.values("unlabelled_in"))
    versions = ModelVersion.objects.filter(learned).select_related("iteration", "layer")
    return [f"{v.layer.name}, iteration {v.iteration.number}{' (active)' if v.active else ''}" for v in versions]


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
    count = counted(patients.count(), "patient")
    return f"Deleted {count}, with the scans numbered {scans}. Models trained on them: {models}."


@transaction.atomic
def delete_patients(project: Project, patients: QuerySet[Patient]) -> None:
    """The rows go at once. A job then erases the files, so that a crash in between cannot leave them behind."""
    lock_project(project)  # It also keeps out an export or a report that is just finishing.
    folders = [patient.folder for patient in patients]
    if not folders:
        return nothing_to_audit()
    audit(Action.DELETED, account_of_deleting(patients), project=project)
    # It may have read their slices already, and would leave a model that nothing connects with them.
    for iteration in Job.objects.filter(project=project, state=Job.State.RUNNING).of_kind(TRAIN):
        cancel(iteration)
    forget_checkpoint(project)
    for study in project.studies.select_related("project"):
        delete_patients(study.project, study.project.patients.filter(name__in=patients.values("name")))
    delete_with_files(Export.objects.filter(pk__in=patients.values("exports")))
    delete_with_files(Report.objects.filter(pk__in=patients.values("reports")))
    delete_with_files(Classifier.objects.filter(pk__in=patients.values("classifiers")))
    patients.delete()
    if not (project.scans.exists() or project.model_versions.exists()):  # The next scan may be of any kind again.
        project.sequences, project.sequence_sources = [], {}
        project.save(update_fields=["sequences", "sequence_sources"])
    project.imports.exclude(report=None).delete()  # Their reports name the files that the scans came from.
    enqueue(ERASE_FILES, project, folders=folders)


@transaction.atomic
def delete_project(project: Project, *, typed_name: str) -> str:
    """The rows go at once, which stops the running jobs. `erase_deleted_projects` then erases the files."""
    project = lock_project(project)
    if typed_name.strip() != project.name:
        raise InputError(f"To delete the project, give its name exactly: {project.name}")
    sentences = []
    for each in (project, *(study.project for study in project.studies.select_related("project"))):
        sentences.append(f"Deleted the project {each.name!r}, with {counted(each.scans.count(), 'scan')}.")
        audit(Action.DELETED, sentences[-1], project=each)
        DeletedProject.objects.create(pk=each.pk)
        # The full locks keep a running job from adding a row that the deletion would miss.
        for rows in (Project.objects.filter(pk=each.pk), each.patients, each.scans):
            list(rows.select_for_update().order_by("pk").values_list("pk"))
        each.delete()
    return " ".join(sentences)
