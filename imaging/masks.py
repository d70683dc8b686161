"""What the bytes of a mask mean.

A *mask* holds one label per voxel, 0 being background. A reader's *marks* add a top bit to each voxel that says
whether it is confirmed. *Truth* is a mask in which every voxel that is unconfirmed or unsure holds `IGNORE`.
"""

import zlib
from collections.abc import Mapping, Sequence
from functools import reduce

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError

Mask = NDArray[np.uint8]

MAX_LABEL = 126
UNSURE = 127
CONFIRMED = 128
IGNORE = UNSURE | CONFIRMED


def labels_of(marks: Mask) -> Mask:
    return marks & np.uint8(UNSURE)


def confirm(mask: Mask) -> Mask:
    return mask | np.uint8(CONFIRMED)


def truth_of(marks: Mask) -> Mask:
    return np.where((marks >= CONFIRMED) & (marks != IGNORE), labels_of(marks), np.uint8(IGNORE))


def pack_slice(voxels: Mask) -> bytes:
    """One slice as it is stored and sent: row-major bytes in a zlib stream."""
    return zlib.compress(voxels.tobytes(), level=3)


def unpack_slice(packed: bytes, shape: tuple[int, int]) -> Mask:
    size = shape[0] * shape[1]
    try:
        voxels = imagecodecs.deflate_decode(packed, out=size)  # Five times as fast as zlib, and it stops at `size`.
    except imagecodecs.DeflateError:
        voxels = b""
    if len(voxels) != size:
        raise InputError(f"A mask slice is not a zlib stream of exactly {shape[0]} x {shape[1]} voxels.")
    return np.frombuffer(voxels, dtype=np.uint8).reshape(shape)


def unpack_slices(packed: Mapping[int, bytes], shape: tuple[int, int, int]) -> Mask:
    """A volume from the slices given by index; the others are unconfirmed background."""
    voxels = np.zeros(shape, dtype=np.uint8)
    for index, data in packed.items():
        voxels[index] = unpack_slice(data, shape[1:])
    return voxels


def runs_of(marks: Mask) -> tuple[NDArray[np.intp], Mask]:
    """The runs of equal bytes in row-major order: the offset after each, and its byte."""
    flat = marks.ravel()
    lasts = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)
    return lasts + 1, flat[lasts]


def voted_labels(probabilities: NDArray[np.float32], values: Sequence[int]) -> Mask:
    """A mask from a (label, row, column) probability for each of `values`.

    Labels vote together against background, so doubt between two kinds of lesion does not lose the lesion.
    """
    best, labels = probabilities[0], np.full(probabilities.shape[1:], values[0], dtype=np.uint8)
    for value, plane in zip(values[1:], probabilities[1:], strict=True):  # Several times quicker than argmax.
        labels[plane > best] = value
        best = np.maximum(best, plane)
    return labels * (reduce(np.add, probabilities) > 0.5)
