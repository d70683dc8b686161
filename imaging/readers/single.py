"""Reading one scan or one mask, for callers that know what they have."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.masks import Mask
from imaging.readers.found import Found, PictureOptions
from imaging.readers.search import Search, find
from imaging.readers.walk import as_source
from imaging.volume import Volume


def read_scan(path: Path | str, pictures: PictureOptions | None = None) -> Volume:
    """The one scan in a file, folder or archive, in the order it came."""
    with find([path], pictures) as found:
        _require_one(len(found.scans), "scan", path, found)
        return found.scans[0].read().volume


def read_mask(path: Path | str, grid: Grid) -> Mask:
    """A mask file's own values, placed on `grid`, which may be a turned one. Where segments overlap, the last wins."""
    with TemporaryDirectory(prefix="contourloop-") as scratch:
        found = Search(Path(scratch), PictureOptions()).run([as_source(path)], are_masks=True)
        _require_one(len(found.masks), "mask", path, found)
        segments = found.masks[0].read(grid).segments
    mask = np.zeros(grid.shape, np.uint8)
    for segment in segments:
        if segment.value > np.iinfo(np.uint8).max:
            raise InputError(f"{path} holds colours or labels above 255.")
        mask.ravel()[segment.voxels] = segment.value
    return mask


def _require_one(count: int, noun: str, path: Path | str, found: Found) -> None:
    if count != 1:
        cause = f" {found.skipped[0].reason}" if found.skipped and not count else ""
        raise InputError(f"{path} holds {count or 'no'} {noun}s where one was expected.{cause}")
