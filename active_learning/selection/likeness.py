"""Which confirmed regions look most like a new one. It takes only NumPy."""

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.svm import Features

UNUSUAL_QUANTILE = 0.97
SAMPLED = 500


def nearest_by_patient(look: Features, looks: Features, patients: NDArray, count: int) -> list[tuple[int, float]]:
    """The index and distance of the nearest of `looks` in each of the `count` nearest patients."""
    distances = np.linalg.norm(looks - look, axis=1)
    order = distances.argsort()
    firsts = np.sort(np.unique(patients[order], return_index=True)[1])
    return [(int(index), float(distances[index])) for index in order[firsts[:count]]]


def unusual_distance(looks: Features, patients: NDArray) -> float | None:
    """Few confirmed regions lie further than this from every other patient's. None with fewer than two patients."""
    if len(np.unique(patients)) < 2:
        return None
    sample = range(0, len(looks), -(-len(looks) // SAMPLED))
    gaps = [np.linalg.norm(looks[patients != patients[index]] - looks[index], axis=1).min() for index in sample]
    return float(np.quantile(gaps, UNUSUAL_QUANTILE))
