"""Opening a scan's stored files, so that damage is an error and never a wrong voxel."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NoReturn, cast

import numpy as np
from numpy.typing import NDArray

from annotator.files import forget_copy, is_sound, local_path
from annotator.scans.voxel_files import PLAIN, CompressedVoxels, is_sound_npy
from imaging.errors import InputError
from imaging.grid import Grid


class DamagedScan(InputError):
    pass


@dataclass(frozen=True)
class ScanFiles:
    """What a scan's row says of its files. A backup makes one from the row of an older version too."""

    name: str
    checksum: str
    grid: Grid
    voxels_file: str
    headers_file: str

    def refuse(self, file: str, fault: str = "damaged") -> NoReturn:
        forget_copy(file)
        what = "voxels" if file == self.voxels_file else "DICOM headers"
        raise DamagedScan(
            f"The stored {what} of the scan {self.name} are {fault}. Import it again to repair it; its masks are kept."
        )

    @contextmanager
    def opening(self, file: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if isinstance(error, FileNotFoundError) or error.errno == errno.EIO:
                self.refuse(file, "missing" if isinstance(error, FileNotFoundError) else "unreadable")
            raise

    def verify(self, file: str, stored: IO[bytes]) -> None:
        """Read one of the two files through."""
        if file != self.voxels_file:
            if not is_sound(file, stored):
                self.refuse(file)
        elif not file.endswith(PLAIN):
            self._compressed(stored).verify()
        elif not is_sound_npy(stored, self.grid, self.checksum):
            self.refuse(file)

    def verified_path(self, file: str) -> Path:
        with self.opening(file), (path := local_path(file)).open("rb") as stored:
            self.verify(file, stored)
        return path

    def voxels(self, *, at_once: bool) -> NDArray[np.int16]:
        file = self.voxels_file
        with self.opening(file):
            if not file.endswith(PLAIN):
                stored = local_path(file).open("rb")
                try:
                    voxels = self._compressed(stored)
                except DamagedScan:
                    stored.close()
                    raise
                voxels.close_when_unused()
                return cast(NDArray[np.int16], voxels)
            path = local_path(file) if at_once else self.verified_path(file)
            try:
                return np.load(path, mmap_mode="r")
            except (ValueError, EOFError):
                self.refuse(file)

    def _compressed(self, stored: IO[bytes]) -> CompressedVoxels:
        return CompressedVoxels(stored, self.grid.shape, self.checksum, partial(self.refuse, self.voxels_file))
