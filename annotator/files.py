"""Stored files, in whichever Django storage the installation uses."""

import gzip
import json
import os
import re
import shutil
import tempfile
import time
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from annotator.durability import draft_folder, flush_to_disk, writing_once, writing_to

# A copy handed out this recently may not have been opened yet.
IN_USE_SECONDS = 60
CRC_IN_NAME = re.compile(r"/[0-9a-f]{32}-([0-9a-f]{8})\.")


class DurableFolder(FileSystemStorage):
    """A file appears whole or not at all, and is flushed to disk before the database can refer to it."""

    def _save(self, name: str, content: Any) -> str:
        path = Path(self.path(name))
        with draft_folder(Path(self.location)) as folder:
            with (folder / path.name).open("wb") as draft:
                draft.writelines(content.chunks())
            flush_to_disk(folder / path.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            (folder / path.name).rename(path)
        # Any of the folders above it may be new too.
        flush_to_disk(*(Path(self.path(str(part))) for part in Path(name).parents))
        return name


def store_file(folder: str, suffix: str, write: Callable[[IO[bytes]], object]) -> str:
    """Store what `write` writes under a new name, random but for its CRC, and return it. Stored files never change."""
    with writing_to(settings.HOME), tempfile.TemporaryFile(dir=settings.HOME) as draft:
        write(draft)
        draft.seek(0)
        return default_storage.save(f"{folder}/{uuid.uuid4().hex}-{crc_of(draft)}{suffix}", File(draft))


def crc_of(file: IO[bytes] | gzip.GzipFile) -> str:
    crc = 0
    for block in iter(partial(file.read, 2**20), b""):
        crc = zlib.crc32(block, crc)
    return f"{crc:08x}"


def is_sound(name: str, file: IO[bytes]) -> bool:
    """By the CRC in its name. Version 0.1 put none there, so its files are checked as far as their format allows."""
    if stated := CRC_IN_NAME.search(name):
        return crc_of(file) == stated[1]
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    try:
        match Path(name).suffix:
            case ".zip" | ".npz":
                return zipfile.ZipFile(file).testzip() is None
            case ".gz":
                crc_of(gzip.GzipFile(fileobj=file, mode="rb"))
            case ".npy":
                np.lib.format.read_array(file)
            case ".safetensors":
                length = int.from_bytes(file.read(8), "little")
                tensors = json.loads(file.read(min(length, size))).values()
                return size == 8 + length + max(each.get("data_offsets", [0])[-1] for each in tensors)
    except Exception:  # Each format has errors of its own.
        return False
    return size > 0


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


def forget_copy(name: str) -> None:
    """The storage's may be sound where this machine's is not."""
    with suppress(OSError):
        (cache_folder() / name).unlink()


def download(name: str, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(name) as stored, writing_to(copy.parent), writing_once(copy) as file:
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
