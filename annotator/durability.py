"""Writing files so that a power cut neither takes back what the database refers to, nor leaves half of anything."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from imaging.errors import NO_ROOM

UNFINISHED, LOCK, NEW_LOCK = ".unfinished-", "lock", "lock.new"


def flush_to_disk(*paths: Path) -> None:
    """A new file's name is safe only once its folder has been flushed too."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def writing_once(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole, readable by its owner alone. If several processes write it at once, the first wins."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        yield draft
        draft.flush()
        flush_to_disk(Path(draft.name))
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
    flush_to_disk(path.parent)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """A write that finds no room does not say where, so name the folder."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM and not error.filename:
            error.filename = str(folder)
        raise


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """An empty folder on `parent`'s disk. It is removed afterwards, or by the next draft there if this is killed."""
    sweep_drafts(parent)
    with (
        writing_to(parent),
        tempfile.TemporaryDirectory(dir=parent, prefix=UNFINISHED, ignore_cleanup_errors=True) as folder,
        Path(folder, NEW_LOCK).open("w") as lock,
    ):
        with suppress(OSError):  # Some network drives have no locks.
            fcntl.flock(lock, fcntl.LOCK_EX)
        Path(folder, NEW_LOCK).rename(Path(folder, LOCK))
        Path(folder, "draft").mkdir()
        yield Path(folder, "draft")


def sweep_drafts(parent: Path) -> None:
    """Remove those whose process has gone, and with it the lock. Version 0.1 took none."""
    for folder in parent.glob(f"{UNFINISHED}*"):
        with suppress(OSError):
            if {path.name for path in folder.iterdir()} <= {NEW_LOCK}:  # Just being made, and holds nothing.
                continue
            with (folder / LOCK).open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder, ignore_errors=True)
