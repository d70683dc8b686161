"""The export formats. Writers are imported on use, so that listing the formats loads no imaging library."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from imaging.writers.contoured_scan import ContouredScan


@dataclass(frozen=True)
class Format:
    title: str
    description: str
    needs_regular_grid: bool = False
    is_dicom: bool = False
    is_16_bit: bool = False


# Each is written by the module of the same name.
FORMATS = {
    "nifti": Format("NIfTI", "A file for each scan and layer. For ITK-SNAP, MONAI and most code.", True),
    "nrrd": Format("Slicer .seg.nrrd", "All layers in one file, with names and colours. For 3D Slicer.", True),
    "seg": Format(
        "DICOM SEG", "With the images it refers to. For OHIF, archives and tilted scans.", is_dicom=True, is_16_bit=True
    ),
    "rtstruct": Format(
        "DICOM RTSTRUCT", "Contours, with the images they refer to. For radiotherapy.", is_dicom=True, is_16_bit=True
    ),
    "png": Format("PNG", "A picture for each slice and layer. For 2D models.", is_16_bit=True),
    "nnunet": Format("nnU-Net", "A data set for each layer, keeping this project's splits.", True),
}


def write_scans(format_name: str, scans: Iterable["ContouredScan"], folder: Path) -> None:
    """Scans are taken one at a time, so memory does not grow with their number."""
    if FORMATS[format_name].needs_regular_grid:
        scans = (scan.on_regular_grid() for scan in scans)
    import_module(f"imaging.writers.{format_name}").write(scans, folder)
