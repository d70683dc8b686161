"""The peak memory of a fresh process that segments both layers of a 512 x 512 x 1,000 scan."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.fold_models import LAYERS, fold_models
from benchmarks.places import DATA
from benchmarks.stopwatch import timed
from imaging.grid import Grid
from imaging.layout import Layout
from imaging.readers.single import read_scan
from imaging.volume import Volume
from models_zoo.pipeline import Pipeline

SLICES = 1000


def measure() -> dict[str, Any]:
    fold_models(0)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(segment_long_scan).result()


def segment_long_scan() -> dict[str, Any]:
    scan = read_scan(DATA / "chest-dicom" / "P002")
    scan = Layout.to_standard(scan.grid).volume(scan)
    hu = scan.voxels[np.arange(SLICES) * len(scan.voxels) // SLICES]
    slice_mm, row_mm, column_mm = scan.grid.spacing_mm
    long = Volume(hu, Grid.axial(hu.shape, (slice_mm * len(scan.voxels) / SLICES, row_mm, column_mm)))
    seconds, _ = timed(Pipeline(LAYERS, fold_models(0)).run, long)
    # getrusage would count the parent's peak too, which Linux carries across exec.
    peak_kib = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return {"long_scan_seconds": seconds, "long_scan_peak_gb": peak_kib * 1024 / 1e9}
