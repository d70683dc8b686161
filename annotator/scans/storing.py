"""Adding a volume to a project."""

import hashlib
import re
from typing import Any

import numpy as np
from django.core.files.storage import default_storage
from django.db import transaction

from annotator.files import store_file
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.naming import unused_name
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Patient, Scan
from imaging.layout import Layout
from imaging.volume import Volume


def checksum_of(volume: Volume) -> str:
    """Equal for the same voxels in the same places, whatever order they were stored in."""
    standard = Layout.to_standard(volume.grid).volume(volume)
    corners = standard.grid.positions([[0, 0, 0], [size - 1 for size in standard.grid.shape]])
    digest = hashlib.sha256(repr((standard.grid.shape, np.rint(corners).astype(int).tolist())).encode())
    for image in standard.hu:
        digest.update(np.ascontiguousarray(image, dtype="<i2").data)
    return digest.hexdigest()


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
    voxels = np.ascontiguousarray(standard.hu, dtype="<i2")
    # The file is written first, so that the database is not held while the disk is busy.
    voxels_file = store_file(patient.folder, ".npy", lambda file: np.save(file, voxels))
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
