"""Each descriptor's time on a 512 px slice. `python -m benchmarks.diagnosis.speed` measures this alone."""

import json
import timeit
from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

from active_learning.descriptors.catalogue import DESCRIPTORS
from active_learning.texture.neighbourhood import grey_levels
from benchmarks.places import DATA
from imaging.readers.single import read_scan


def measure(clock: Callable[[], float] = perf_counter) -> dict[str, Any]:
    hu = read_scan(DATA / "chest-dicom" / "P002").voxels
    grey = grey_levels(hu[len(hu) // 2])
    # The first call compiles.
    times = {
        name: round(1000 * median(timeit.repeat(partial(describe, grey), timer=clock, number=1, repeat=6)[1:]), 1)
        for name, describe in DESCRIPTORS.items()
    }
    return {"slowest_descriptor_ms": max(times.values()), "descriptor_ms": times}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
