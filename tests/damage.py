"""What a failing disk does to a stored file."""

import os
import uuid

import numpy as np
from django.core.files.storage import default_storage

from annotator.files import local_path


def zero(name):
    size = default_storage.size(name)
    with local_path(name).open("r+b") as file:
        file.seek(size // 2)
        file.write(bytes(size // 8))


def truncate(name):
    os.truncate(local_path(name), default_storage.size(name) // 2)


def lose(name):
    default_storage.delete(name)


HARMS = [zero, truncate, lose]


def as_released(scan):
    """Keep its voxels as version 0.1 did."""
    name = f"{scan.patient.folder}/{uuid.uuid4().hex}.npy"
    np.save(local_path(name), np.asarray(scan.volume().voxels))
    lose(scan.voxels_file)
    scan.voxels_file = name
    scan.save(update_fields=["voxels_file"])
    return scan
