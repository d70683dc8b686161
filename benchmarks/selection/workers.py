"""Independent parts of the benchmark side by side. Networks this small gain little from a second thread."""

import os
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config
from tqdm import tqdm

# Each holds a few gigabytes.
MOST_WORKERS = 4
# glibc otherwise hands large arrays back to the system at once, and faults their pages in again at every step.
KEEP_MEMORY = {"MALLOC_TOP_PAD_": str(10**8), "MALLOC_TRIM_THRESHOLD_": str(2 * 10**9)}


def side_by_side(title: str, *groups: Sequence[Callable[[], Any]]) -> list[list[Any]]:
    """Each group's results in order, from processes of one thread. Give the longest calls first."""
    os.environ.update(KEEP_MEMORY)
    calls = [delayed(call)() for call in chain(*groups)]
    with parallel_config("loky", n_jobs=min(cpu_count(), MOST_WORKERS), inner_max_num_threads=1, mmap_mode="c"):
        results = list(tqdm(Parallel(batch_size=1, return_as="generator")(calls), title, len(calls)))
    finished = iter(results)
    return [list(islice(finished, len(group))) for group in groups]
