"""Stored files, in whichever Django storage the installation uses."""

import os
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage


class DurableFolder(FileSystemStorage):
    """Flushes each file to disk before the database can refer to it."""

    def _save(self, name: str, content: Any) -> str:
        name = super()._save(name, content)  # type: ignore[misc]
        for path in (Path(self.path(name)), Path(self.path(name)).parent):
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        return name


def store_file(folder: str, suffix: str, write: Callable[[IO[bytes]], object]) -> str:
    """Store what `write` writes under a new random name, and return that name. Stored files never change."""
    with tempfile.TemporaryFile(dir=settings.HOME) as draft:
        write(draft)
        return default_storage.save(f"{folder}/{uuid.uuid4().hex}{suffix}", File(draft))


def local_path(name: str) -> Path:
    """Where this machine can read or memory-map a stored file."""
    return Path(default_storage.path(name))
