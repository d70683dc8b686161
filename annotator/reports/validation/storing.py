"""Keeping finished reports, and deleting them."""

import re
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import IO

from django.core.files.storage import default_storage
from django.db import transaction

from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.files import local_path, store_file
from annotator.jobs.models import Job
from annotator.projects.services import lock_project
from annotator.reports.models import Report
from annotator.stored_rows import delete_with_files
from imaging.errors import InputError

PAGE = "report.html"


def store_report(job: Job, files: Mapping[str, bytes], *, summary: str, patient_ids: Collection[int]) -> Report:
    def write(file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    file = store_file(f"{job.project.folder}/reports", ".zip", write)
    with transaction.atomic():
        if not set(lock_project(job.project).patients.values_list("pk", flat=True)).issuperset(patient_ids):
            default_storage.delete(file)
            raise InputError("A patient was deleted while the report was being made. Retry it.")
        report = job.project.reports.create(job=job, summary=summary, file=file)
        report.patients.set(patient_ids)
        audit(Action.CHANGED, f"Made report {report.pk} (job {job.pk})", project=job.project)
        return report


@transaction.atomic
def delete_report(report: Report) -> None:
    audit(Action.DELETED, f"Deleted report {report.pk}", project=report.project)
    delete_with_files(Report.objects.filter(pk=report.pk))


def open_report(report: Report) -> zipfile.ZipFile:
    return zipfile.ZipFile(local_path(report.file))


def write_to_folder(report: Report, folder: Path) -> None:
    """Files of an earlier report that this one lacks are removed, so that no stale table passes for a new one."""
    earlier = (folder / PAGE).read_text(errors="replace") if (folder / PAGE).is_file() else ""
    for name in re.findall(r'data-file="((?:tables|figures)/[\w-]+\.(?:csv|svg))"', earlier):
        (folder / name).unlink(missing_ok=True)
    with open_report(report) as archive:
        archive.extractall(folder)
    audit(Action.EXPORTED, f"Wrote report {report.pk} to a folder", project=report.project)
