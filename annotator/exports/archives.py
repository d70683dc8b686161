"""Exports that a worker zips and stores, to be downloaded from the page."""

import zipfile
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db import transaction

from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.exports.manifest import Manifest, plan_export
from annotator.exports.models import Export
from annotator.exports.writing import contents, summarise, write_export
from annotator.files import store_file
from annotator.imports.scratch import scratch_folder
from annotator.jobs.models import Job
from annotator.projects.services import lock_project
from imaging.errors import InputError
from imaging.progress import Progress
from imaging.readers.side_files import MANIFEST

COMPRESSED_ALREADY = {".gz", ".nrrd", ".png"}


def run_export(job: Job, progress: Progress) -> dict[str, Any]:
    export = Export.objects.filter(job=job).first() or make_archive(job, progress)
    return {"summary": export.summary, "export": export.pk}


def make_archive(job: Job, progress: Progress) -> Export:
    asked = job.arguments
    plan = plan_export(job.project, asked["format"], asked["partly_confirmed"], asked.get("layers", ()))
    with scratch_folder() as draft:
        manifest = write_export(job.project, plan, draft, lambda done, doing: progress(0.9 * done, doing))
        file = store_file(f"{job.project.folder}/exports", ".zip", partial(pack, draft, manifest, progress))
    try:
        return record_export(job, manifest, file)
    except Exception:
        default_storage.delete(file)
        raise


def pack(folder: Path, manifest: Manifest, progress: Progress, file: IO[bytes]) -> None:
    """Move the files into a zip one by one, so that the disk never holds all of them twice."""
    names = [MANIFEST, *manifest["files"]]
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        for done, name in enumerate(names):
            progress(0.9 + 0.1 * done / len(names), "Packing")
            method = zipfile.ZIP_STORED if Path(name).suffix in COMPRESSED_ALREADY else zipfile.ZIP_DEFLATED
            archive.write(folder / name, name, method)
            (folder / name).unlink()


def record_export(job: Job, manifest: Manifest, file: str) -> Export:
    size_bytes = default_storage.size(file)
    with transaction.atomic():
        patients = dict(lock_project(job.project).scans.values_list("checksum", "patient"))
        if any(scan["checksum"] not in patients for scan in manifest["scans"]):
            raise InputError("A patient was deleted while the export was being written. Export again.")
        export = job.project.exports.create(
            job=job,
            format=manifest["format"],
            summary=summarise(manifest),
            manifest=manifest,
            file=file,
            size_bytes=size_bytes,
        )
        export.patients.set({patients[scan["checksum"]] for scan in manifest["scans"]})
        audit(Action.CHANGED, f"Made export {export.pk} (job {job.pk}): {contents(manifest)}", project=job.project)
        return export
