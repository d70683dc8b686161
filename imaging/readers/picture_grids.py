"""Geometry for images that bring none."""

import numpy as np

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers.found import PictureOptions

# Models work in millimetres, so a picture of unknown scale is taken to be as wide as a chest.
NOMINAL_WIDTH_MM = 350
NOMINAL_SLICE_MM = 5
# DICOM's letters for the directions in a frontal plane, in LPS.
DIRECTIONS = {"L": (1, 0, 0), "R": (-1, 0, 0), "H": (0, 0, 1), "F": (0, 0, -1)}
AS_SHOWN = "LF"


def check(options: PictureOptions) -> None:
    spacing, origin = options.spacing_mm, options.origin_lps
    if spacing is not None and not (
        len(spacing) in (2, 3) and min(spacing[:2]) > 0 and all(0.001 <= abs(step) <= 1000 for step in spacing)
    ):
        raise InputError("The spacing must be X,Y or X,Y,Z in millimetres, such as 0.7,0.7,5.")
    if origin is not None and not (len(origin) == 3 and all(abs(value) < 1e6 for value in origin)):
        raise InputError("The origin must be X,Y,Z in LPS millimetres.")
    if options.hu_offset is not None and not abs(options.hu_offset) <= 2**16:
        raise InputError("The HU offset must be a number such as 1024 or 32768.")


def axial_grid(shape: tuple[int, int, int], options: PictureOptions) -> Grid:
    """Rows run from front to back. With no slice spacing, the first picture is the one nearest the head."""
    nominal_mm = NOMINAL_WIDTH_MM / max(shape[1:])
    column_mm, row_mm, slice_mm = (*(options.spacing_mm or (nominal_mm, nominal_mm)), -NOMINAL_SLICE_MM)[:3]
    x, y, z = options.origin_lps or (0, 0, 0)
    return Grid.from_affine(shape, np.array([[0, 0, column_mm, x], [0, row_mm, 0, y], [slice_mm, 0, 0, z]]))


def radiograph_grid(
    shape: tuple[int, int], row_column_mm: tuple[float, ...] | None, orientation: str = AS_SHOWN
) -> Grid:
    """One coronal slice. `orientation` is the direction along a row, then down a column."""
    row_mm, column_mm = row_column_mm or (NOMINAL_WIDTH_MM / max(shape),) * 2
    along, down = (np.array(DIRECTIONS[letter], dtype=float) for letter in orientation)
    return Grid((1, *shape), np.zeros((1, 3)), np.array([0.0, 1.0, 0.0]), down * row_mm, along * column_mm)
