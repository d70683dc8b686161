"""The export formats. Writers are named by path, so that listing the formats imports no imaging library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """`module` has `write_case(case, folder)`; a format that describes its cases as a whole has `write_index` too."""

    title: str
    description: str
    module: str
    needs_regular_grid: bool = True


FORMATS = {
    "nifti": Format("NIfTI", "One file for each scan and layer. For ITK-SNAP, MONAI and most code.", "nifti"),
}
