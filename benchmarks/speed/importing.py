"""How long a DICOM folder takes to become a stored, viewable scan, against SimpleITK merely reading it."""

import statistics
from pathlib import Path
from typing import Any
from uuid import uuid4

import SimpleITK as sitk

from annotator.imports.importing import import_paths
from annotator.projects.services import create_project
from benchmarks.stopwatch import timed
from imaging.layers import preset

REPEATS = 7


def import_vs_simpleitk(folder: Path) -> dict[str, Any]:
    """Medians of alternating runs, after one of each to warm up."""

    def ours() -> None:
        project = create_project(f"Import {uuid4().hex}", preset("covid"))
        (outcome,) = import_paths(project, [folder]).scans
        project.scans.get(name=outcome.name).volume().voxels[0].copy()

    def theirs() -> None:
        sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))

    runs = [(timed(ours)[0], timed(theirs)[0]) for _ in range(REPEATS + 1)][1:]
    our_seconds, their_seconds = map(statistics.median, zip(*runs, strict=True))
    return {
        "import_vs_simpleitk": our_seconds / their_seconds,
        "import_seconds": our_seconds,
        "simpleitk_seconds": their_seconds,
    }
