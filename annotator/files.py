"""Stored files, in whichever Django storage the installation uses."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from annotator.durability import flush_to_disk, writing_once

# A copy handed out this recently may not have been opened yet.
IN_USE_SECONDS = 60


class DurableFolder(FileSystemStorage):
    """Flushes each file to disk before the database can refer to it, and leaves no part of one that did not fit."""

    def _save(self, name: str, content: Any) -> str:
        try:
            name = super()._save(name, content)  # type: ignore[misc]
            # Any of the folders above it may be new too.
            flush_to_disk(*(Path(self.path(str(part))) for part in (name, *Path(name).parents)))
        except OSError:
            self.delete(name)
            raise
        return name


def store_file(folder: str, suffix: str, write: Callable[[IO[bytes]], object]) -> str:
    """Store what `write` writes under a new random name, and return that name. Stored files never change."""
    with tempfile.TemporaryFile(dir=settings.HOME) as draft:
        write(draft)
        return default_storage.save(f"{folder}/{uuid.uuid4().hex}{suffix}", File(draft))


def stored_names(folder: str) -> Iterator[str]:
    """Every file under a folder of the storage."""
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        yield from (f"{folder}/{name}" for name in files)
        for name in folders:
            yield from stored_names(f"{folder}/{name}")


def delete_folder(folder: str) -> None:
    for name in stored_names(folder):
        default_storage.delete(name)


def cache_folder() -> Path:
    return settings.HOME / "cache"


def local_path(name: str) -> Path:
    """Where this machine can read or memory-map a stored file. One in S3 is copied to a cache first."""
    if isinstance(default_storage, FileSystemStorage):
        return Path(default_storage.path(name))
    copy = cache_folder() / name
    try:
        os.utime(copy)
    except FileNotFoundError:
        download(name, copy)
        trim_cache()
    return copy


def download(name: str, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(name) as stored, writing_once(copy) as file:
        shutil.copyfileobj(stored, file)


def trim_cache() -> None:
    """Remove the copies used longest ago, until the rest fit. Those already open or mapped stay readable."""
    copies = []
    for path in cache_folder().rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file():
                copies.append((path.stat().st_mtime, path.stat().st_size, path))
    kept_bytes = 0
    for used_at, size, path in sorted(copies, reverse=True):
        kept_bytes += size
        if kept_bytes > settings.FILE_CACHE_BYTES and used_at < time.time() - IN_USE_SECONDS:
            path.unlink(missing_ok=True)
