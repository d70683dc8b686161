"""The file that holds a scan's voxels.

A `.voxels` file is the slices of each sequence in turn, each compressed by itself, and then a table of where each ends
and of its CRC. The CRC also covers the scan's checksum and the slice's number in the file, so a sound slice in the
wrong place is refused too. The scan's row says how many sequences there are, and of which type.

Version 0.1 stored a plain `.npy`, which only the scan's checksum can verify, and only as a whole.
"""

import hashlib
import os
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from math import prod
from typing import IO, Any, NoReturn

import imagecodecs
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from imaging.grid import Grid

COMPRESSED, PLAIN = ".voxels", ".npy"
ENTRY = np.dtype([("end", "<u8"), ("crc", "<u4")])
# Added to the differences between neighbours, so that the high byte of nearly all is zero.
CENTRE = 128

Image = NDArray[Any]


def _as_integers(image: Image) -> Image:
    """The bits of a float32 image, as int32; any other as int16."""
    if image.dtype == np.float32:
        return np.ascontiguousarray(image).view("<i4")
    return np.ascontiguousarray(image, dtype="<i2")


def corners_mm(grid: Grid) -> NDArray[np.float64]:
    return grid.positions([[0, 0, 0], [size - 1 for size in grid.shape]])


def digest_of(shape: tuple[int, ...], corners: NDArray[np.float64], images: Iterable[Image | bytes]) -> str:
    digest = hashlib.sha256(repr((shape, np.rint(corners).astype(int).tolist())).encode())
    for image in images:
        digest.update(image if isinstance(image, bytes) else _as_integers(image).data)
    return digest.hexdigest()


def is_sound_npy(file: IO[bytes], grid: Grid, checksum: str) -> bool:
    try:
        np.lib.format.read_magic(file)
        if np.lib.format.read_array_header_1_0(file) != (grid.shape, False, np.dtype("<i2")):
            return False
    except Exception:  # NumPy parses the header as Python, which fails in many ways.
        return False
    start = file.tell()

    def matches(corners: NDArray[np.float64]) -> bool:
        file.seek(start)
        return checksum == digest_of(grid.shape, corners, iter(lambda: file.read(2**20), b""))

    # A corner that lies on half a millimetre may have been rounded either way before the scan was turned.
    roundings = (dict.fromkeys(np.rint([mm, mm - 1e-6, mm + 1e-6]).tolist()) for mm in corners_mm(grid).flat)
    return any(matches(np.reshape(corners, (2, 3))) for corners in product(*roundings))


def _crc(packed: bytes, checksum: str, index: int) -> int:
    return zlib.crc32(packed, zlib.crc32(f"{checksum} {index}".encode()))


def write_voxels(images: Iterable[Image], checksum: str, file: IO[bytes]) -> None:
    """Of each slice, the bytes of the differences along its rows go through Zstandard, the lowest of all first."""
    table = []
    for index, image in enumerate(images):
        whole = _as_integers(image)
        steps = np.diff(whole, prepend=whole.dtype.type(0)) + CENTRE
        packed = bytes(imagecodecs.zstd_encode(steps.view(np.uint8).reshape(-1, steps.itemsize).T.tobytes(), level=1))
        file.write(packed)
        table.append((file.tell(), _crc(packed, checksum, index)))
    file.write(np.array(table, dtype=ENTRY).tobytes())


class VoxelsFile:
    """An open `.voxels` file of `count` slices. `damaged` is called instead of returning a wrong byte."""

    def __init__(self, file: IO[bytes], count: int, checksum: str, damaged: Callable[[], NoReturn]) -> None:
        self._file, self._checksum, self._damaged, self._turn = file, checksum, damaged, threading.Lock()
        table_start = file.seek(0, os.SEEK_END) - count * ENTRY.itemsize
        if table_start < 0:
            damaged()
        file.seek(table_start)
        table = np.frombuffer(file.read(), dtype=ENTRY)
        self._bounds, self._crcs = [0, *table["end"].tolist()], table["crc"].tolist()
        if self._bounds[-1] != table_start or self._bounds != sorted(self._bounds):
            damaged()

    def close_when_unused(self) -> None:
        weakref.finalize(self, self._file.close)

    def verify(self) -> None:
        for index in range(len(self._crcs)):
            self.packed(index)

    def packed(self, index: int) -> bytes:
        with self._turn:
            self._file.seek(self._bounds[index])
            packed = self._file.read(self._bounds[index + 1] - self._bounds[index])
        if _crc(packed, self._checksum, index) != self._crcs[index]:
            self._damaged()
        return packed


class CompressedVoxels(NDArrayOperatorsMixin):
    """Stands in for one sequence's read-only array, and keeps no voxels: indexing decodes only the slices it selects.

    Anything else decodes them all.
    """

    ndim = 3

    def __init__(self, file: VoxelsFile, sequence: int, shape: tuple[int, ...], dtype: str) -> None:
        self.dtype, self.shape, self.size = np.dtype(dtype), shape, prod(shape)
        self.nbytes, self._file, self._first = self.size * self.dtype.itemsize, file, sequence * shape[0]

    def _image(self, index: int) -> Image:
        unpacked = imagecodecs.zstd_decode(self._file.packed(self._first + index))
        *lower, highest = np.frombuffer(unpacked, np.uint8).reshape(self.dtype.itemsize, *self.shape[1:])
        steps = highest.astype(f"<i{self.dtype.itemsize}")
        for byte in reversed(lower):
            steps <<= 8
            steps |= byte
        steps -= CENTRE
        return imagecodecs.delta_decode(steps, axis=1, out=steps).view(self.dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Image]:
        return map(self._image, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        first, *rest = key if isinstance(key, tuple) else (key,)
        if first is None or first is Ellipsis or np.ndim(first) > 1 or not all(isinstance(x, slice) for x in rest):
            return np.asarray(self)[key]
        indices, within = np.arange(len(self))[first], tuple(rest)
        if indices.ndim == 0:
            return self._image(int(indices))[within]
        images = np.empty((len(indices), *np.broadcast_to(0, self.shape[1:])[within].shape), dtype=self.dtype)
        for position, index in enumerate(indices):
            images[position] = self._image(index)[within]
        return images

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return self[:].astype(dtype or self.dtype, copy=False)

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        if any(each is self for each in options.get("out", ())):
            raise ValueError("Stored voxels are read-only.")
        return getattr(ufunc, method)(*(self[:] if each is self else each for each in inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self[:], name)
