"""NIfTI: one file for each sequence and one for each layer."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nibabel
from nibabel.openers import ImageOpener
from nibabel.wrapstruct import WrapStructError
from numpy.typing import NDArray

from imaging.grid import SWAP_LPS_RAS, Grid
from imaging.layers import IMAGES
from imaging.resampling import regular_grid, to_regular
from imaging.writers.contoured_scan import ContouredScan, new_file


def write_nifti(path: Path, voxels: NDArray[Any], grid: Grid, description: str = "") -> None:
    """Write voxels indexed (slice, row, column), creating the folder. A tilted or uneven grid is made regular."""
    # Rounding drops the dust that turning a grid there and back leaves where the affine held zero.
    affine = (SWAP_LPS_RAS @ regular_grid(grid).affine[:, [2, 1, 0, 3]]).round(10) + 0.0
    image = nibabel.Nifti1Image(to_regular(voxels, grid).T, affine)
    # nibabel prefers the sform and ITK may prefer the qform, so both say the same.
    image.set_qform(affine, code="scanner")
    image.set_sform(affine, code="scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description.encode()
    image.to_filename(new_file(path))


def description_of(path: Path) -> str:
    """The description in a file's header; empty if it is not NIfTI."""
    try:
        with ImageOpener(str(path)) as file:
            header = nibabel.Nifti1Header(file.read(nibabel.Nifti1Header.sizeof_hdr), check=False)
    except (OSError, EOFError, zlib.error, WrapStructError):
        return ""
    return header["descrip"].item().decode(errors="replace") if header["magic"] == b"n+1" else ""


def write(scans: Iterable[ContouredScan], folder: Path) -> None:
    for scan in scans:
        for name, sequence in scan.named_sequences().items():
            write_nifti(folder / IMAGES / f"{name}.nii.gz", sequence.voxels, sequence.grid)
        for layer, mask in scan.masks.items():
            write_nifti(folder / layer.name / f"{scan.name}.nii.gz", mask, scan.volume.grid)
