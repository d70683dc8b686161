"""How long a DICOM folder takes to become a stored, viewable scan, against SimpleITK merely reading it."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

import SimpleITK as sitk

from annotator.cli.support import open_installation
from benchmarks.places import DATA, SCRATCH


def measure() -> dict[str, Any]:
    SCRATCH.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as home:
        # Whatever installation the shell points at must be left alone.
        for name in ("DATABASE_URL", "CELERY_BROKER_URL", "CONTOURLOOP_FILES"):
            os.environ.pop(name, None)
        os.environ["CONTOURLOOP_HOME"] = home
        open_installation()
        return import_vs_simpleitk(DATA / "chest-dicom" / "P002")


def import_vs_simpleitk(folder: Path, repeats: int = 7) -> dict[str, Any]:
    """Medians of alternating runs, after one of each to warm up."""
    from annotator.imports.importing import import_paths
    from annotator.projects.services import create_project
    from imaging.layers import preset

    def ours() -> None:
        project = create_project(f"Import {uuid4().hex}", preset("covid"))
        (outcome,) = import_paths(project, [folder]).scans
        project.scans.get(pk=outcome.id).volume().hu[0].copy()

    def theirs() -> None:
        sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))

    runs = [(_seconds(ours), _seconds(theirs)) for _ in range(repeats + 1)][1:]
    our_seconds, their_seconds = map(statistics.median, zip(*runs, strict=True))
    return {
        "import_vs_simpleitk": our_seconds / their_seconds,
        "import_seconds": our_seconds,
        "simpleitk_seconds": their_seconds,
    }


def _seconds(action: Callable[[], None]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started
