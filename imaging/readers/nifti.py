"""Opening NIfTI files."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.grid import SWAP_LPS_RAS
from imaging.readers import limits
from imaging.readers.found import Format
from imaging.readers.volume_files import VolumeFile, checked_grid, require_room

MM_PER_UNIT = {1: 1000, 3: 0.001}


def open_nifti(path: Path) -> VolumeFile:
    with _damage_explained():
        image = _load(path)
        if not isinstance(image, nibabel.Nifti1Pair):
            raise InputError("An Analyze file does not say which side is left; convert it to NIfTI.")
        affine, notes = _affine(image.header)
    limits.require_plausible(image.shape)
    if image.get_data_dtype().kind not in "iuf":
        raise InputError("It holds colours or complex numbers, not a scan or a mask.")
    data_path = Path(str(image.file_map["image"].filename))
    claimed_bytes = prod(image.shape) * image.get_data_dtype().itemsize
    require_room(data_path, claimed_bytes, compressed=data_path.suffix.lower() == ".gz")
    shape = (*image.shape, 1, 1)[:3]
    grid = checked_grid(shape[::-1], (SWAP_LPS_RAS @ affine)[:, [2, 1, 0, 3]])
    read, first_slice = partial(_values, image, shape), partial(_first_slice, image)
    layers, one_volume = prod(image.shape[3:]), partial(_volume, image)
    return VolumeFile(Format.NIFTI, grid, read, data_path, layers, first_slice, notes=notes, one_volume=one_volume)


def _load(path: Path) -> Any:
    """Given an ending in mixed case, such as .Nii.Gz, nibabel would look for a file in lower case."""
    if path.name.lower().endswith((".nii", ".nii.gz")):
        with ImageOpener(str(path)) as file:
            head = file.read(nibabel.Nifti2Header.sizeof_hdr)
        for kind in (nibabel.Nifti1Image, nibabel.Nifti2Image):
            if kind.header_class.may_contain_header(head):
                return kind.from_file_map(kind.make_file_map({"image": str(path)}), mmap=False)
    return nibabel.load(path, mmap=False)


def _affine(header: Any) -> tuple[NDArray[np.float64], list[str]]:
    notes = []
    affine = header.get_best_affine()
    if header["sform_code"] and header["qform_code"] and not np.allclose(affine, header.get_qform(), atol=0.05):
        notes.append("Its two orientations (qform and sform) disagree. The sform was used; check left and right.")
    if not (header["sform_code"] or header["qform_code"]):
        # NIfTI's rule for such files is plain scaling, whereas nibabel mirrors and centres them as Analyze did.
        affine = np.diag([*np.where(header["pixdim"][1:4] > 0, header["pixdim"][1:4], 1), 1.0])
        notes.append("Its header gives no orientation; check left and right.")
    affine[:3] *= MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1)
    return affine, notes


def _values(image: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    with _damage_explained():
        values = image.dataobj.get_unscaled()
    slope, intercept = image.dataobj.slope, image.dataobj.inter
    if (slope, intercept) != (1, 0):
        values = values.astype(np.float32, copy=False)
        values *= np.float32(slope)
        values += np.float32(intercept)
    return values.T.reshape(-1, *shape[::-1])


def _volume(image: Any, index: int) -> NDArray[Any]:
    with _damage_explained():
        return image.dataobj[(..., *map(int, np.unravel_index(index, image.shape[3:], order="F")))].T


def _first_slice(image: Any) -> NDArray[Any]:
    with _damage_explained():
        return image.dataobj[(slice(None),) * min(2, image.ndim) + (0,) * (image.ndim - 2)]


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, ValueError, OverflowError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise InputError("The NIfTI file is damaged or cut short.") from error
