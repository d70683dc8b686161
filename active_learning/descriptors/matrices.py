"""FARGS's 52 features: 5 of the co-occurrence and 8 of the run-length matrix, at 0, 45, 90 and 135 degrees."""

import numpy as np
from numpy.typing import NDArray
from skimage.feature import graycomatrix, graycoprops

from active_learning.texture.neighbourhood import OFFSETS, Grey, kernel

LEVELS = 16
CO_OCCURRENCE = ("ASM", "contrast", "entropy", "homogeneity", "correlation")


def fargs_features(grey: Grey) -> NDArray[np.float64]:
    """Thirteen for each angle: energy, inertia, entropy, inverse difference and correlation, then the runs'."""
    levels = grey // np.uint8(256 // LEVELS)
    # scikit-image turns clockwise.
    pairs = graycomatrix(levels, [1], -np.pi / 4 * np.arange(4), LEVELS, symmetric=True, normed=True)
    together = np.vstack([graycoprops(pairs, name) for name in CO_OCCURRENCE]).T
    return np.hstack([together, [run_features(run_lengths(levels, *step)) for step in OFFSETS[:4]]]).ravel()


@kernel
def run_lengths(levels: Grey, down: int, right: int) -> NDArray[np.int64]:
    """How many runs there are of each (level, length - 1)."""
    rows, columns = levels.shape
    runs = np.zeros((LEVELS, max(rows, columns)), dtype=np.int64)
    for row in range(rows):
        for column in range(columns):
            level, y, x = levels[row, column], row - down, column - right
            if 0 <= y < rows and 0 <= x < columns and levels[y, x] == level:
                continue
            length, y, x = 0, row + down, column + right
            while 0 <= y < rows and 0 <= x < columns and levels[y, x] == level:
                length, y, x = length + 1, y + down, x + right
            runs[level, length] += 1
    return runs


def run_features(runs: NDArray[np.int64]) -> list[float]:
    """Non-uniformity of grey level and of run length, the latter normalised, run percentage, low and high grey-level
    emphasis, and the variances of grey level and of run length. Levels count from 1.
    """
    count = runs.sum()
    by_level, by_length = runs.sum(axis=1) / count, runs.sum(axis=0) / count
    level, length = np.arange(1.0, len(by_level) + 1), np.arange(1.0, len(by_length) + 1)
    return [
        count * by_level @ by_level,
        count * by_length @ by_length,
        by_length @ by_length,
        1 / (by_length @ length),
        by_level @ level**-2,
        by_level @ level**2,
        by_level @ (level - by_level @ level) ** 2,
        by_length @ (length - by_length @ length) ** 2,
    ]
