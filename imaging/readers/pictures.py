"""PNG and JPEG files: stacks, single slices, X-rays and their masks."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers import limits, placing
from imaging.readers.found import (
    Format,
    Found,
    FoundMask,
    FoundScan,
    Modality,
    PictureKind,
    PictureOptions,
    PlacedMask,
    ScanData,
    Segment,
    SourceFile,
)
from imaging.readers.isolation import isolated, shared_array, shares
from imaging.readers.names import natural_order, stem
from imaging.readers.picture_grids import axial_grid, radiograph_grid
from imaging.readers.volume_files import offset_scan

DAMAGED = "The picture is damaged or cut short."
MAX_MASK_COLOURS = 16
LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
# Set on a mask's value to say that the rest of it is a colour.
COLOUR = 1 << 24
# Neighbouring CT slices correlate above this, which different patients' pictures seldom do.
NEIGHBOURS_CORRELATE = 0.95


@dataclass(frozen=True)
class Picture:
    file: SourceFile
    shape: tuple[int, int]
    is_mask: bool
    thumbnail: list[float]


def add_pictures(files: list[SourceFile], options: PictureOptions, found: Found, *, are_masks: bool) -> None:
    """Add one folder's pictures to `found`."""
    runs = defaultdict(list)
    pictures, damaged = _opened(sorted(files, key=lambda file: natural_order(file.shown)), found)
    patterns = {picture.file: _pattern(picture.file) for picture in pictures}
    if options.kind is PictureKind.STACK and len(set(patterns.values())) == len(pictures):
        patterns = dict.fromkeys(patterns, min(damaged, default=""))
    for picture in pictures:
        runs[are_masks or picture.is_mask, patterns[picture.file]].append(picture)
    for (is_mask, pattern), run in runs.items():
        # The blank first and last pictures of a stack look like masks.
        if is_mask and not are_masks and (False, pattern) in runs:
            continue
        if is_mask:
            found.masks += [_mask(picture) for picture in run]
        else:
            run = [picture for picture in pictures if patterns[picture.file] == pattern]
            _add_scans(run, options, found, alone=len(run) == len(pictures), whole=pattern not in damaged)


def _pattern(file: SourceFile) -> str:
    """What the pictures of one stack have in common: their name but for its last number."""
    return LAST_NUMBER.sub("#", stem(file.shown))


def _add_scans(run: list[Picture], options: PictureOptions, found: Found, *, alone: bool, whole: bool) -> None:
    files = [picture.file for picture in run]
    if not _is_stack(run, options):
        found.scans += [_scan([picture], picture.file.shown, options) for picture in run]
        return
    try:
        if not whole:
            raise InputError("Another picture of its stack is damaged, so the scan would be incomplete.")
        if len({picture.shape for picture in run}) > 1:
            raise InputError("The pictures of a stack must all have the same size.")
        folder = files[0].shown.parent
        location = folder if alone else folder / (_pattern(files[0]).replace("#", "").strip("_- ") or folder.name)
        found.scans.append(_scan(run, location, options))
        found.scans[-1].notes += _missing_numbers(files)
    except InputError as error:
        found.skip(files, str(error), failed=True)


def _missing_numbers(files: list[SourceFile]) -> list[str]:
    counts = [int(match[0]) for file in files if (match := LAST_NUMBER.search(stem(file.shown)))]
    is_even = len({after - before for before, after in pairwise(counts)}) <= 1
    return [] if is_even else ["The pictures are not evenly numbered; some slices may be missing."]


def _is_stack(run: list[Picture], options: PictureOptions) -> bool:
    if len(run) == 1 or options.kind:
        return len(run) > 1 and options.kind is PictureKind.STACK
    if len({picture.shape for picture in run}) > 1:
        return False
    if options.spacing_mm:
        return len(options.spacing_mm) == 3
    thumbnails = np.array([picture.thumbnail for picture in run if not picture.is_mask])
    if len(thumbnails) < 3:
        return False
    next_one, next_but_one = (1 - (thumbnails[lag:] * thumbnails[:-lag]).sum(axis=1) for lag in (1, 2))
    # In a stack, pictures grow less alike with distance. Among separate ones, the order makes no difference.
    drifts = np.median(next_one) < 0.7 * np.median(next_but_one) and (next_one[1:] < next_but_one).mean() > 0.8
    return bool((drifts and len(thumbnails) > 5) or np.quantile(next_one, 0.9) < 1 - NEIGHBOURS_CORRELATE)


def _opened(files: list[SourceFile], found: Found) -> tuple[list[Picture], set[str]]:
    """The readable pictures, and the name patterns of the others."""
    try:
        answers = isolated([partial(_survey, files[share.start : share.stop]) for share in shares(len(files))])
    except InputError as error:
        if len(files) > 1:
            # A decoder crashed, and only halving the batch finds the file to blame.
            first, second = _opened(files[: len(files) // 2], found), _opened(files[len(files) // 2 :], found)
            return first[0] + second[0], first[1] | second[1]
        answers = [[str(error)]]
    pictures, damaged = [], set()
    for file, facts in zip(files, (facts for answer in answers for facts in answer), strict=True):
        if isinstance(facts, str):
            found.skip([file], facts, failed=True)
            damaged.add(_pattern(file))
        else:
            pictures.append(Picture(file, tuple(facts[0]), *facts[1:]))
    return pictures, damaged


def _survey(files: list[SourceFile]) -> list[Any]:
    """For each file its shape, whether it looks like a mask and a thumbnail of unit length; or what is wrong."""
    answers: list[Any] = []
    for file in files:
        try:
            image = _open(file)
        except InputError as error:
            answers.append(str(error))
            continue
        grey = _grey(image)
        thumbnail = np.array(Image.fromarray(grey.astype(np.float32)).resize((16, 16), Image.Resampling.BOX)).ravel()
        thumbnail -= thumbnail.mean()
        is_mask = np.count_nonzero(np.bincount(grey.ravel())) <= MAX_MASK_COLOURS
        answers.append([grey.shape, bool(is_mask), (thumbnail / (np.linalg.norm(thumbnail) or 1)).tolist()])
    return answers


def _open(file: SourceFile) -> Image.Image:
    try:
        with Image.open(file.path, formats=("PNG", "JPEG")) as image:
            limits.require_plausible(image.size)
            image.load()
            return ImageOps.exif_transpose(image) if ExifTags.Base.Orientation in image.getexif() else image
    except Image.DecompressionBombError as error:
        raise InputError(f"Its header claims more than {limits.MAX_SIDE:,} pixels along a side.") from error
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(DAMAGED) from error


def _grey(image: Image.Image) -> NDArray[Any]:
    return np.asarray(image if image.mode.startswith("I") else image.convert("L"))


def _labels(image: Image.Image) -> NDArray[Any]:
    """A palette's indices are the labels. Colours become numbers, so that two of one brightness stay apart."""
    if image.format == "JPEG":
        raise InputError("JPEG blurs the labels of a mask; save it as PNG.")
    if image.mode not in ("RGB", "RGBA", "LA"):
        return np.asarray(image)
    rgba = np.asarray(image.convert("RGBA")).astype(np.uint32)
    return (rgba[..., 0] << 16 | rgba[..., 1] << 8 | rgba[..., 2]) * (rgba[..., 3] > 0) | COLOUR


def _decoded(pictures: list[Picture], convert: Any, dtype: Any) -> NDArray[Any]:
    values = shared_array((len(pictures), *pictures[0].shape), dtype)

    def fill(share: range) -> None:
        for index in share:
            values[index] = convert(_open(pictures[index].file))

    isolated([partial(fill, share) for share in shares(len(pictures))])
    return values


def _scan(pictures: list[Picture], location: PurePosixPath, options: PictureOptions) -> FoundScan:
    shape = (len(pictures), *pictures[0].shape)
    limits.require_plausible(shape)
    is_xray = options.kind is PictureKind.XRAYS
    row_column_mm = options.spacing_mm[1::-1] if options.spacing_mm else None
    grid = radiograph_grid(shape[1:], row_column_mm) if is_xray else axial_grid(shape, options)

    def read() -> ScanData:
        values = _decoded(pictures, _grey, np.uint16)
        return offset_scan(values, grid, None if is_xray else options.hu_offset)

    files, modality = [picture.file for picture in pictures], Modality.XRAY if is_xray else Modality.CT
    measured = len(options.spacing_mm or ()) >= (2 if len(pictures) == 1 else 3)
    return FoundScan(stem(location), location, files, Format.PICTURES, grid, read, modality, measured)


def _mask(picture: Picture) -> FoundMask:
    def read(grid: Grid) -> PlacedMask:
        if grid.shape != (1, *picture.shape):
            rows, columns = picture.shape
            raise InputError(f"The mask is {columns} x {rows} pixels, which is not the size of its picture.")
        values = _decoded([picture], _labels, np.uint32)
        distinct, labels = np.unique(np.append(values, 0), return_inverse=True)
        runs = placing.voxels_by_value(placing.as_labels(labels[:-1]))
        segments = [_segment(int(distinct[index]), voxels) for index, voxels in runs.items()]
        return PlacedMask([segment for segment in segments if segment.value])

    return FoundMask(stem(picture.file.shown), picture.file.shown, [picture.file], Format.PICTURES, read)


def _segment(value: int, voxels: NDArray[np.int32]) -> Segment:
    if value < COLOUR:
        return Segment(value, "", voxels)
    red, green, blue = (value - COLOUR).to_bytes(3)
    return Segment(red, "", voxels) if red == green == blue else Segment(value, f"#{value - COLOUR:06x}", voxels)
