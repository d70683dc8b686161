"""The folder in which uploads and archives are unpacked while they are read."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from annotator.durability import writing_to

# A folder this new may not have been locked yet.
GRACE_SECONDS = 10


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that is removed afterwards, or by `sweep_scratch` if this process is killed."""
    sweep_scratch()
    (settings.HOME / "scratch").mkdir(exist_ok=True)
    with (
        writing_to(settings.HOME),
        tempfile.TemporaryDirectory(dir=settings.HOME / "scratch") as folder,
        _locked(Path(folder)),
    ):
        yield Path(folder)


def sweep_scratch() -> None:
    for folder in settings.HOME.glob("scratch/*"):
        with suppress(BlockingIOError, FileNotFoundError):
            if folder.stat().st_mtime < time.time() - GRACE_SECONDS:
                with _locked(folder):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
