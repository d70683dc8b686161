"""Masks that come as one PNG for each slice."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers import placing
from imaging.readers.found import Format, FoundMask, PlacedMask, Segment
from imaging.readers.names import stem
from imaging.readers.picture_files import Picture

# Set on a mask's value to say that the rest of it is a colour.
COLOUR = 1 << 24


def picture_mask(picture: Picture) -> FoundMask:
    file = picture.file
    return FoundMask(stem(file.shown), file.shown, [file], Format.PICTURES, partial(_read, picture))


def _read(picture: Picture, grid: Grid) -> PlacedMask:
    if grid.shape != (1, *picture.shape):
        rows, columns = picture.shape
        raise InputError(f"The mask is {columns} x {rows} pixels, which is not the size of its picture.")
    values = _labels(picture.image()).ravel()
    labelled = np.flatnonzero(values != 0).astype(np.int32)
    distinct, ranks = np.unique(values[labelled], return_inverse=True)
    runs = placing.voxels_by_value(ranks + 1)
    return PlacedMask([_segment(int(distinct[rank - 1]), labelled[run]) for rank, run in runs.items()])


def _labels(image: Image.Image) -> NDArray[Any]:
    """A palette's indices are the labels. Colours become numbers, so that two of one brightness stay apart."""
    if image.format == "JPEG":
        raise InputError("JPEG blurs the labels of a mask; save it as PNG.")
    if image.mode not in ("RGB", "RGBA", "LA"):
        return np.asarray(image)
    rgba = np.asarray(image.convert("RGBA")).astype(np.uint32)
    colours = (rgba[..., 0] << 16 | rgba[..., 1] << 8 | rgba[..., 2]) * (rgba[..., 3] > 0)
    return np.where(colours, colours | COLOUR, 0)


def _segment(value: int, voxels: NDArray[np.int32]) -> Segment:
    if value < COLOUR:
        return Segment(value, "", voxels)
    red, green, blue = (value - COLOUR).to_bytes(3)
    return Segment(red, "", voxels) if red == green == blue else Segment(value, f"#{value - COLOUR:06x}", voxels)
