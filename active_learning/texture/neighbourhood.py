"""What every local pattern shares: grey levels, the eight neighbours, and ways to group their 256 codes."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
Codes = NDArray[np.uint8]

# (row, column) steps to E, NE, N, NW, W, SW, S and SE. Neighbour p gives bit p of a code.
OFFSETS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
WINDOW_HU = (-1024, 250)

# Kernels release the GIL, so that threads can each take a slice.
kernel = njit(cache=True, nogil=True)


def grey_levels(hu: NDArray) -> Grey:
    """One fixed window, so that a grey level means the same density in every scan."""
    low, high = WINDOW_HU
    return ((np.clip(hu, low, high) - np.float32(low)) * np.float32(255 / (high - low)) + 0.5).astype(np.uint8)


def padded(grey: Grey, margin: int) -> Grey:
    """The picture with its edge repeated, so that every pixel has all its neighbours."""
    return np.pad(np.ascontiguousarray(grey), margin, mode="edge")


def _groupings() -> tuple[Codes, Codes]:
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    numbered, turned = np.where(uniform, uniform.cumsum() - 1, 58), np.where(uniform, bits.sum(axis=1), 9)
    return numbered.astype(np.uint8), turned.astype(np.uint8)


# A code is uniform if its ring of bits changes at most twice. Both tables put all other codes in their last bin.
UNIFORM, ROTATION_INVARIANT = _groupings()
UNIFORM_BINS, ROTATION_INVARIANT_BINS = 59, 10
