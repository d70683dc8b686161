"""Filling the contours of an RT structure set."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers import placing
from imaging.readers.dicom_files import CUT_SHORT, DicomFile, HeaderReader, number, text
from imaging.readers.found import Format, FoundMask, PlacedMask, Segment, SourceFile
from imaging.readers.names import stem
from imaging.readers.own_exports import NO_VOXELS, SOFTWARE, stated_by_name

CONTOUR_DATA = 0x30060050
# A contour belongs to a slice if it is within this share of the distance between the closest two slices.
ON_SLICE_WITHIN = 0.3
# A contour is a line if it is on average thinner than twice this many pixels.
FLAT_WITHIN = 0.02
MAX_CROSSINGS = 20_000_000


def found_rtstruct(source: SourceFile, file: DicomFile) -> FoundMask:
    header = file.header
    if "StructureSetROISequence" not in header or "ROIContourSequence" not in header:
        raise InputError(CUT_SHORT)
    frames = header.get("ReferencedFrameOfReferenceSequence", [])
    series_uids = frozenset(
        text(series, "SeriesInstanceUID")
        for frame in frames
        for study in frame.get("RTReferencedStudySequence", [])
        for series in study.get("RTReferencedSeriesSequence", [])
    )
    frame_uid = text(frames[0] if frames else header, "FrameOfReferenceUID")
    read = partial(_read, source.path)
    return FoundMask(stem(source.shown), source.shown, [source], Format.RTSTRUCT, read, series_uids - {""}, frame_uid)


def _read(path: Path, grid: Grid) -> PlacedMask:
    header = HeaderReader().read(path).header
    names = {int(number(roi, "ROINumber", 0)): text(roi, "ROIName") for roi in header.StructureSetROISequence}
    segments, missed = [], 0
    for roi in header.ROIContourSequence:
        outlines = defaultdict(list)
        for points in _drawn(roi):
            index, outline = _on_slice(points, grid)
            outlines[index].append(outline)
        missed += len(outlines.pop(None, []))
        voxels = [
            np.flatnonzero(_marked(outlines[index], grid.shape[1:])) + index * grid.shape[1] * grid.shape[2]
            for index in outlines
            if index is not None
        ]
        value = int(number(roi, "ReferencedROINumber", 0))
        name = names.get(value, "")
        stated = stated_by_name(name) if text(header, "Manufacturer") == SOFTWARE else None
        if stated or sum(map(len, voxels)):
            segments.append(Segment(value, name, np.concatenate([NO_VOXELS, *voxels]).astype(np.int32), stated))
    if missed and not any(len(segment.voxels) for segment in segments):
        raise InputError(placing.ELSEWHERE)
    notes = [f"{missed} of its contours lie on slices that the scan does not have, and were left out."]
    return PlacedMask(segments, notes if missed else [])


def _drawn(roi: Dataset) -> list[NDArray[np.float64]]:
    """A region without a closed contour is a marker or a wire. In any other, a point or a pair is a small island."""
    contours = [(text(each, "ContourGeometricType"), each) for each in roi.get("ContourSequence", [])]
    if not any(kind.startswith("CLOSED") for kind, _ in contours):
        return []
    return [points for kind, each in contours if len(points := _points(each)) <= 2 or kind.startswith("CLOSED")]


def _points(contour: Dataset) -> NDArray[np.float64]:
    """Taken from the raw text: it is far quicker, and long contours saved as explicit VR come as bytes anyway."""
    value = getattr(contour.get_item(CONTOUR_DATA), "value", None) or b""
    try:
        points = np.array(value.strip(b"\0 ").split(b"\\") if isinstance(value, bytes) else value, dtype=float)
        if not (np.abs(points) < 1e6).all():
            raise ValueError
        return points.reshape(-1, 3)
    except ValueError as error:
        raise InputError("One of its contours is damaged.") from error


def _on_slice(points: NDArray[np.float64], grid: Grid) -> tuple[int | None, NDArray[np.float64]]:
    """The slice that a contour lies on, if any, and its points as (row, column)."""
    depths_mm = (points - grid.origins[0]) @ grid.normal
    index = int(np.abs(grid.depths_mm - depths_mm.mean()).argmin())
    gap_mm = np.diff(grid.depths_mm).min() if grid.shape[0] > 1 else grid.spacing_mm[0]
    on_slice = np.abs(depths_mm - grid.depths_mm[index]).max() <= ON_SLICE_WITHIN * gap_mm
    return index if on_slice else None, (points - grid.origins[index]) @ np.linalg.pinv(grid.steps[1:])


def _marked(outlines: list[NDArray[np.float64]], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Tools that trace pixel centres draw a small or thin island as a point or a line, which encloses nothing."""
    region = fill(outlines, shape)
    for outline in outlines:
        start, end = outline - outline[0], np.roll(outline, -1, axis=0) - outline[0]
        area = abs((start[:, 0] * end[:, 1] - start[:, 1] * end[:, 0]).sum()) / 2
        lengths = np.abs(end - start).max(axis=1)
        # A figure of eight has no area either, but fills more pixels than its line is long.
        if area <= FLAT_WITHIN * lengths.sum() and (len(outline) <= 2 or fill([outline], shape).sum() <= lengths.sum()):
            counts = np.minimum(np.rint(lengths), max(shape)).astype(int) + 1
            pixels = np.rint(np.concatenate(list(map(np.linspace, start, end, counts))) + outline[0]).astype(int)
            region[tuple(pixels[((pixels >= 0) & (pixels < shape)).all(axis=1)].T)] = True
    return region


def fill(outlines: list[NDArray[np.float64]], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """The pixels whose centres lie inside an odd number of outlines, so that nested ones and keyholes make holes."""
    starts, ends = np.concatenate(outlines), np.concatenate([np.roll(outline, -1, axis=0) for outline in outlines])
    first, last = np.clip(np.ceil(np.sort([starts[:, 0], ends[:, 0]], axis=0)), 0, shape[0]).astype(np.intp)
    if (last - first).sum() > MAX_CROSSINGS:
        raise InputError("Its contours are too intricate to be anatomy.")
    edges = np.repeat(np.arange(len(starts)), last - first)
    rows = first[edges] + np.arange(len(edges)) - np.searchsorted(edges, edges)
    start, run = starts[edges], (ends - starts)[edges]
    columns = np.ceil(start[:, 1] + (rows - start[:, 0]) / run[:, 0] * run[:, 1])
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    np.bitwise_xor.at(crossings, (rows, np.clip(columns, 0, shape[1]).astype(np.intp)), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].astype(bool)
