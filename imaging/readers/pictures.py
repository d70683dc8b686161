"""Sorting a folder's pictures into stacks, single slices, X-rays and masks."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.intensities import narrowed
from imaging.readers import limits
from imaging.readers.found import (
    Format,
    Found,
    FoundScan,
    PictureKind,
    PictureOptions,
    ScanData,
    SourceFile,
)
from imaging.readers.names import natural_order, stem
from imaging.readers.picture_files import Picture, try_pictures
from imaging.readers.picture_grids import axial_grid, radiograph_grid
from imaging.readers.picture_masks import picture_mask
from imaging.readers.side_files import GEOMETRY, StackGeometry, geometry_in
from imaging.readers.volume_files import offset_scan

LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
# Neighbouring CT slices correlate above this, which different patients' pictures seldom do.
NEIGHBOURS_CORRELATE = 0.95


def add_pictures(
    files: list[SourceFile], empty: list[SourceFile], options: PictureOptions, found: Found, *, are_masks: bool
) -> None:
    """Add one folder's pictures to `found`. Its `empty` files may have been pictures too."""
    runs = defaultdict(list)
    pictures, damaged = _opened(sorted(files, key=lambda file: natural_order(file.shown)), found)
    damaged |= {_pattern(file) for file in empty if file.shown.suffix == files[0].shown.suffix}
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
            found.masks += [picture_mask(picture) for picture in run]
        else:
            run = [picture for picture in pictures if patterns[picture.file] == pattern]
            _add_scans(run, options, found, alone=len(run) == len(pictures), whole=pattern not in damaged)


def _pattern(file: SourceFile) -> str:
    """What the pictures of one stack have in common: their name but for its last number."""
    return LAST_NUMBER.sub("#", stem(file.shown))


def _add_scans(run: list[Picture], options: PictureOptions, found: Found, *, alone: bool, whole: bool) -> None:
    files = [picture.file for picture in run]
    try:
        overruled = options.spacing_mm or options.kind is PictureKind.SLICES
        geometry = None if overruled else geometry_in(files[0].path.parent)
        if not (geometry or _is_stack(run, options)):
            found.scans += [_scan([picture], picture.file.shown, options) for picture in run]
            return
        if not whole:
            raise InputError("Another picture of its stack is damaged or empty, so the scan would be incomplete.")
        if len({picture.shape for picture in run}) > 1:
            raise InputError("The pictures of a stack must all have the same size.")
        folder = files[0].shown.parent
        location = folder if alone else folder / (_pattern(files[0]).replace("#", "").strip("_- ") or folder.name)
        found.scans.append(_exported_scan(run, location, geometry) if geometry else _scan(run, location, options))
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
    pictures, damaged = [], set()
    for file, outcome in zip(files, try_pictures(files), strict=True):
        if isinstance(outcome, Picture):
            pictures.append(outcome)
        else:
            found.skip([file], outcome, failed=True)
            damaged.add(_pattern(file))
    return pictures, damaged


def _read(pictures: list[Picture], grid: Grid, hu_offset: float | None) -> ScanData:
    values = np.empty(grid.shape, np.uint16)
    for plane, picture in zip(values, pictures, strict=True):
        plane[:] = picture.grey()
    return offset_scan(values, grid, hu_offset)


def _scan(pictures: list[Picture], location: PurePosixPath, options: PictureOptions) -> FoundScan:
    shape = (len(pictures), *pictures[0].shape)
    limits.require_plausible(shape)
    is_xray = options.kind is PictureKind.XRAYS
    row_column_mm = options.spacing_mm[1::-1] if options.spacing_mm else None
    grid = radiograph_grid(shape[1:], row_column_mm) if is_xray else axial_grid(shape, options)
    read = partial(_read, pictures, grid, None if is_xray else options.hu_offset)
    files = [picture.file for picture in pictures]
    measured = len(options.spacing_mm or ()) >= (2 if len(pictures) == 1 else 3)
    return FoundScan(stem(location), location, files, Format.PICTURES, grid, read, is_xray, measured)


def _exported_scan(pictures: list[Picture], location: PurePosixPath, geometry: StackGeometry) -> FoundScan:
    grid = geometry.grid
    if grid.shape != (len(pictures), *pictures[0].shape):
        raise InputError(f"These are not the pictures that the {GEOMETRY} beside them describes; some may be missing.")
    limits.require_plausible(grid.shape)

    def read() -> ScanData:
        volume = _read(pictures, grid, geometry.hu_offset).volume
        if (geometry.slope, geometry.intercept) != (1, 0):
            volume = replace(volume, voxels=narrowed(volume.voxels * geometry.slope + geometry.intercept))
        return ScanData(replace(volume, calibrated=geometry.hounsfield_units))

    files = [picture.file for picture in pictures]
    return FoundScan(
        stem(location), location, files, Format.PICTURES, grid, read, geometry.xray, geometry.spacing_measured
    )
