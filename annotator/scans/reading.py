"""Opening a scan's stored files, so that damage is an error and never a wrong voxel."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, NoReturn, Self, cast

import numpy as np

from annotator.files import forget_copy, is_sound, local_path
from annotator.scans.voxel_files import PLAIN, CompressedVoxels, VoxelsFile, is_sound_npy
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.volume import Voxels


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
    dtypes: tuple[str, ...]

    @classmethod
    def of(cls, row: Any) -> Self:
        grid = getattr(row, "grid", None) or Grid.from_json(row.geometry)
        dtypes = tuple(each["dtype"] for each in getattr(row, "stored_sequences", ())) or ("int16",)
        return cls(row.name, row.checksum, grid, row.voxels_file, row.headers_file, dtypes)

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

    def voxels(self, *, at_once: bool) -> list[Voxels]:
        """Those of each sequence."""
        file = self.voxels_file
        with self.opening(file):
            if not file.endswith(PLAIN):
                stored = local_path(file).open("rb")
                try:
                    opened = self._compressed(stored)
                except DamagedScan:
                    stored.close()
                    raise
                opened.close_when_unused()
                sequences = [CompressedVoxels(opened, n, self.grid.shape, x) for n, x in enumerate(self.dtypes)]
                return cast(list[Voxels], sequences)
            path = local_path(file) if at_once else self.verified_path(file)
            try:
                return [np.load(path, mmap_mode="r")]
            except (ValueError, EOFError):
                self.refuse(file)

    def _compressed(self, stored: IO[bytes]) -> VoxelsFile:
        count = self.grid.shape[0] * len(self.dtypes)
        return VoxelsFile(stored, count, self.checksum, partial(self.refuse, self.voxels_file))
