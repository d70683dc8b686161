"""The figures that depend on the machine."""

import timeit
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

import numpy as np
from skimage.feature import local_binary_pattern

from active_learning.concepts.lexicon import lexicon
from active_learning.selection.engine import learn_findings
from active_learning.selection.error_data import LesionData
from active_learning.texture.ltrp_var import local_tetra_var, local_transitional_var
from active_learning.texture.neighbourhood import grey_levels
from benchmarks.places import DATA
from benchmarks.selection.scans import LabelledScan
from imaging.readers.single import read_scan
from imaging.recipes import LUNG_LESION_RECIPE


def _median_ms(work: Callable[[], object]) -> float:
    work()
    return 1000 * median(timeit.repeat(work, number=1, repeat=21))


def measure(scans: Sequence[LabelledScan]) -> dict[str, Any]:
    hu = read_scan(DATA / "chest-dicom" / "P002").voxels
    grey = grey_levels(hu[len(hu) // 2])
    whole = np.ones(grey.shape, dtype=np.int32)
    # Ours include the joint histogram; the peer is spared it. Both use one thread.
    texture_ms = {
        "skimage": _median_ms(lambda: [local_binary_pattern(grey, 8, 1, method) for method in ("default", "var")]),
        "transitional": _median_ms(lambda: local_transitional_var(grey, whole)),
        "tetra": _median_ms(lambda: local_tetra_var(grey, whole)),
    }
    samples = [(scan.patient, sample) for scan in scans if (sample := LesionData.of(scan.canvas(), scan.truth, None))]
    return {
        "texture_vs_skimage": texture_ms["skimage"] / texture_ms["transitional"],
        "tetra_vs_skimage": texture_ms["skimage"] / texture_ms["tetra"],
        "texture_ms": texture_ms,
        # With the SVMs and their out-of-fold observations.
        "structure_search_seconds": timeit.timeit(
            lambda: learn_findings(lexicon(LUNG_LESION_RECIPE).lesion, samples), number=1
        ),
    }
