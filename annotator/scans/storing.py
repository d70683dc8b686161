"""Adding a volume to a project."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction

from annotator.files import store_file
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.naming import unused_name
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Patient, Scan
from annotator.scans.reading import ScanFiles
from annotator.scans.voxel_files import COMPRESSED, Image, corners_mm, digest_of, write_voxels
from imaging.layout import Layout
from imaging.volume import Volume


def checksum_of(volume: Volume) -> str:
    """Equal for the same voxels in the same places, whatever order they were stored in."""
    standard = Layout.to_standard(volume.grid).volume(volume)
    return digest_of(standard.grid.shape, corners_mm(standard.grid), standard.voxels)


def free_name(project: Project, wanted: str) -> str:
    """`wanted` made safe as a file name, and numbered if taken. Case is ignored, as some file systems do."""
    stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", wanted).strip(". ").encode()[:180].decode(errors="ignore") or "scan"
    return unused_name(stem, project.scans.all())


def store_scan(volume: Volume, *, patient: Patient, name: str, checksum: str, **details: Any) -> Scan:
    """Store a volume, given in its acquired order, and ask for its proposal.

    If the project has a scan with that `checksum` already, that scan is returned. `details` are fields of `Scan`.
    """
    turn = Layout.to_standard(volume.grid)
    standard = turn.volume(volume)
    # The file is written first, so that the database is not held while the disk is busy.
    voxels_file = store_file(patient.folder, COMPRESSED, partial(write_voxels, standard.voxels, checksum))
    with transaction.atomic():
        project = lock_project(patient.project)
        if existing := project.scans.filter(checksum=checksum).first():
            default_storage.delete(voxels_file)
            return existing
        enqueue_once(PROPOSE, project)
        return project.scans.create(
            patient=patient,
            name=free_name(project, name),
            checksum=checksum,
            voxels_file=voxels_file,
            geometry=standard.grid.to_json(),
            turn=turn.to_json(),
            slices=standard.grid.shape[0],
            calibrated=volume.calibrated,
            **details,
        )


def replace_voxels(scan: Scan, images: Iterable[Image]) -> bool:
    """Store the same voxels anew. The old file goes only once the new one has been read back and the row names it."""
    file = store_file(scan.patient.folder, COMPRESSED, partial(write_voxels, images, scan.checksum))
    with default_storage.open(file) as stored:
        ScanFiles(scan.name, scan.checksum, scan.grid, file, "").verify(file, stored)
    return replace_file(scan, "voxels_file", file)


def replace_file(scan: Scan, field: str, file: str) -> bool:
    """False if the scan was deleted or given another file meanwhile."""
    former = getattr(scan, field)
    replaced = bool(Scan.objects.filter(pk=scan.pk, **{field: former}).update(**{field: file}))
    transaction.on_commit(partial(default_storage.delete, former if replaced else file))
    if replaced:
        setattr(scan, field, file)
    return replaced
