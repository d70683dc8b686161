"""Adding a volume to a project."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from math import ceil, log10
from typing import Any

import numpy as np
from django.core.files.storage import default_storage
from django.db import transaction

from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.files import store_file
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.naming import unused_name
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Patient, Scan
from annotator.scans.reading import DamagedScan, ScanFiles
from annotator.scans.sequences import StoredSequence, fitted, sequences_of
from annotator.scans.voxel_files import COMPRESSED, Image, corners_mm, digest_of, write_voxels
from imaging.errors import InputError
from imaging.intensities import INT16, as_int16, narrowed
from imaging.layout import Layout
from imaging.resampling import turned_onto
from imaging.volume import Volume

MAX_SHARE_OF_TIES = 0.1


def checksum_of(volume: Volume) -> str:
    """Equal for the same voxels in the same places, whatever order they were stored in."""
    canonical = Layout.to_canonical(volume.grid).volume(volume.regridded(volume.grid, narrowed))
    return digest_of(canonical.grid.shape, corners_mm(canonical.grid), images_of(canonical))


def checksum_in(project: Project | None, volume: Volume) -> str:
    """`checksum_of`, unless the project holds the volume with its values rounded, as version 0.1 stored them."""
    if project and not volume.others and volume.voxels.dtype != np.int16:
        earlier = project.scans.filter(stored_sequences=[], slices__in=volume.grid.shape)
        if earlier.exists():
            rounded = _rounded(volume)
            scan = earlier.filter(checksum=checksum_of(rounded)).first()
            if scan := scan or next((each for each in earlier if _differs_only_in_ties(each, rounded)), None):
                return scan.checksum
    return checksum_of(volume)


def _differs_only_in_ties(scan: Scan, rounded: Volume) -> bool:
    """Version 0.1 rounded 64-bit values. As 32-bit ones, a few that lie next to a half round the other way."""
    if not (turn := turned_onto(rounded.grid, scan.grid)):
        return False
    images, differing = turn(rounded.voxels), 0
    with suppress(DamagedScan):
        stored = scan.volume().voxels
        for index, image in enumerate(images):
            difference = np.abs(stored[index] - image.astype(np.int32))
            if difference.max() > 1:
                return False
            differing += int(np.count_nonzero(difference))
        return differing < MAX_SHARE_OF_TIES * images.size
    return False


def _rounded(volume: Volume) -> Volume:
    """Version 0.1 divided values that are not Hounsfield units by the power of ten that filled 16 bits best."""
    voxels, scale = narrowed(volume.voxels), 1.0
    if voxels.dtype != np.int16 and not volume.calibrated:
        scale = 10.0 ** ceil(log10(max(-float(voxels.min()), float(voxels.max())) / INT16.max))
    return replace(volume, voxels=np.stack([as_int16(image / np.float32(scale)) for image in voxels]))


def images_of(volume: Volume) -> Iterable[Image]:
    return chain.from_iterable(each.voxels for each in volume.sequences)


def free_name(project: Project, wanted: str) -> str:
    """`wanted` made safe as a file name, and numbered if taken. Case is ignored, as some file systems do."""
    stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", wanted).strip(". ").encode()[:180].decode(errors="ignore") or "scan"
    return unused_name(stem, project.scans.all())


def store_scan(
    volume: Volume, *, patient: Patient, name: str, checksum: str, turn: Layout | None = None, **details: Any
) -> Scan:
    """Store a volume, given in its acquired order, and ask for its proposal.

    If the project has a scan with that `checksum` already, that scan is returned. `details` are fields of `Scan`.
    The first scan of a project that names no sequences gives it its own. A copy of a scan is given that one's `turn`.
    """
    patient.project.refresh_from_db(fields=["sequences"])
    turn = turn or Layout.to_standard(volume.grid, own_slices="headers_file" in details)
    standard = turn.volume(fitted(patient.project, volume).regridded(volume.grid, narrowed))
    sequences = [asdict(StoredSequence.of(each)) for each in standard.sequences]
    # The file is written first, so that the database is not held while the disk is busy.
    voxels_file = store_file(patient.folder, COMPRESSED, partial(write_voxels, images_of(standard), checksum))
    with transaction.atomic():
        project = lock_project(patient.project)
        if existing := project.scans.filter(checksum=checksum).first():
            default_storage.delete(voxels_file)
            return existing
        try:
            fitted(project, standard)  # Another import may have stored the first scan meanwhile.
        except InputError:
            default_storage.delete(voxels_file)
            raise
        if not project.sequences and not project.scans.exists():
            project.sequences = patient.project.sequences = [*map(asdict, sequences_of(standard))]
            project.save(update_fields=["sequences"])
        enqueue_once(PROPOSE, project)
        scan = project.scans.create(
            patient=patient,
            name=free_name(project, name),
            checksum=checksum,
            voxels_file=voxels_file,
            geometry=standard.grid.to_json(),
            turn=turn.to_json(),
            slices=standard.grid.shape[0],
            calibrated=volume.calibrated,
            stored_sequences=sequences,
            **details,
        )
        audit(Action.CHANGED, f"Added the scan, to the {patient.split} split", scan=scan)
        return scan


def repair_voxels(scan: Scan, volume: Volume) -> bool:
    """Store anew the voxels of a scan from the volume, in any order, whose `checksum_in` the project is the scan's."""
    held = volume.regridded(volume.grid, narrowed) if scan.stored_sequences else _rounded(volume)
    return replace_voxels(scan, images_of(Layout.between(held.grid, scan.grid).volume(held)))


def replace_voxels(scan: Scan, images: Iterable[Image]) -> bool:
    """Store the same voxels anew. The old file goes only once the new one has been read back and the row names it."""
    file = store_file(scan.patient.folder, COMPRESSED, partial(write_voxels, images, scan.checksum))
    with default_storage.open(file) as stored:
        replace(ScanFiles.of(scan), voxels_file=file).verify(file, stored)
    return replace_file(scan, "voxels_file", file)


def replace_file(scan: Scan, field: str, file: str) -> bool:
    """False if the scan was deleted or given another file meanwhile."""
    former = getattr(scan, field)
    replaced = bool(Scan.objects.filter(pk=scan.pk, **{field: former}).update(**{field: file}))
    transaction.on_commit(partial(default_storage.delete, former if replaced else file))
    if replaced:
        setattr(scan, field, file)
    return replaced
