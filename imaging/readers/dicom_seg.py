"""Reading DICOM segmentations: binary, fractional and label maps."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from imaging.errors import InputError
from imaging.grid import REGULAR_WITHIN_MM, ROUNDING_MM, Grid
from imaging.readers import limits, placing
from imaging.readers.dicom_files import CUT_SHORT, DicomFile, HeaderReader, frame_count, frame_headers, number, text
from imaging.readers.dicom_pixels import stored_frames
from imaging.readers.dicom_slices import image_shape, plane_of
from imaging.readers.found import Format, FoundMask, PlacedMask, Segment, SourceFile
from imaging.readers.isolation import isolated, shared_array
from imaging.readers.names import stem
from imaging.readers.own_exports import NO_VOXELS, SOFTWARE, stated_by_name

# A hundred organs on a thin-slice scan come to a few times the scan's own size.
MAX_FRAME_PIXELS = 16 * limits.MAX_VOXELS


def found_seg(source: SourceFile, file: DicomFile) -> FoundMask:
    if file.pixel_span is None or "SegmentSequence" not in file.header:
        raise InputError(CUT_SHORT)
    rows, columns = image_shape(file)
    if frame_count(file.header) * rows * columns > MAX_FRAME_PIXELS:
        raise InputError(f"Its header claims more than {MAX_FRAME_PIXELS:,} pixels.")
    series = frozenset(text(item, "SeriesInstanceUID") for item in file.header.get("ReferencedSeriesSequence", []))
    frame_of_reference = text(file.header, "FrameOfReferenceUID")
    read = partial(_read, source.path)
    return FoundMask(stem(source.shown), source.shown, [source], Format.SEG, read, series - {""}, frame_of_reference)


def _read(path: Path, grid: Grid) -> PlacedMask:
    file = HeaderReader().read(path)
    header = file.header
    frames = frame_headers(header)
    names = {int(number(item, "SegmentNumber", 0)): text(item, "SegmentLabel") for item in header.SegmentSequence}
    background = int(number(header, "PixelPaddingValue", 0))
    is_label_map = text(header, "SegmentationType") == "LABELMAP"
    packed = _decoded(file, len(frames), is_label_map=is_label_map)
    parts, notes, missed = defaultdict(list), set(), 0
    depth_mm, is_coarser = _frame_depth(header, frames, grid)
    for frame, stored in zip(frames, packed, strict=True):
        pixels = stored if is_label_map else np.unpackbits(stored, axis=-1, count=header.Columns)
        # One is added so that 0, which may be a segment of a label map, is free to mean "outside the frame".
        labels = np.where(pixels == background, 0, pixels + 1) if is_label_map else pixels
        slices, exact = _on_slices(labels, frame, grid, depth_mm, is_coarser=is_coarser)
        missed += not slices and bool(labels.any())
        notes |= set() if exact else {placing.RESAMPLED}
        for index, plane in slices.items():
            for value, voxels in placing.voxels_by_value(plane).items():
                segment = value - 1 if is_label_map else int(number(frame, "ReferencedSegmentNumber", 1))
                parts[segment].append(voxels + np.int32(index * plane.size))
    if missed and not parts:
        raise InputError(placing.ELSEWHERE)
    if missed:
        notes.add(f"{missed} of its frames lie on slices that the scan does not have, and were left out.")
    kept = [value for value in sorted(parts) if value or names.get(0, "background").lower() != "background"]
    segments = [Segment(v, names.get(v, ""), np.concatenate(parts[v])) for v in kept]
    if text(header, "Manufacturer") == SOFTWARE:
        layer = text(header, "SeriesDescription").removeprefix(SOFTWARE).strip()
        segments = [
            Segment(value, name, np.concatenate([NO_VOXELS, *parts[value]]), stated_by_name(name, layer))
            for value, name in names.items()
        ]
    return PlacedMask(segments, sorted(notes))


def _decoded(file: DicomFile, count: int, *, is_label_map: bool) -> NDArray[Any]:
    """Label maps as they are; other frames as rows of packed bits, a fraction counting from one half."""
    header = file.header
    columns = header.Columns if is_label_map else -(-header.Columns // 8)
    if is_label_map:
        limits.require_plausible((count, header.Rows, columns))
    frames = shared_array((count, header.Rows, columns), np.uint16 if is_label_map else np.uint8)

    def fill() -> None:
        half = number(header, "MaximumFractionalValue", 1) / 2
        for index, stored in enumerate(stored_frames(file, range(count))):
            frames[index] = stored if is_label_map else np.packbits(stored >= half, axis=-1)

    isolated([fill])
    return frames


def _frame_depth(header: Dataset, frames: list[Dataset], grid: Grid) -> tuple[float, bool]:
    """The millimetres that a frame stands for, and whether that is several of the scan's slices.

    SpacingBetweenSlices is often copied from a CT in which it is out of date, so it counts only if borne out.
    """
    step_mm, thickness_mm = (abs(number(frames[0], each, 0)) for each in ("SpacingBetweenSlices", "SliceThickness"))
    gaps_mm = np.diff(np.sort([plane_of(frame)[0] @ grid.normal for frame in frames]))
    gaps_mm = gaps_mm[gaps_mm > REGULAR_WITHIN_MM]
    if not step_mm or np.abs(gaps_mm - np.rint(gaps_mm / step_mm) * step_mm).max(initial=0) > 2 * ROUNDING_MM:
        return gaps_mm.min(initial=thickness_mm), False
    sources = sum(
        len(each.get("ReferencedInstanceSequence", [])) for each in header.get("ReferencedSeriesSequence", [])
    )
    coarse_mm = 1.5 * grid.spacing_mm[0]
    borne_out = sources != grid.shape[0] and (len(gaps_mm) > 1 or not 0 < thickness_mm <= coarse_mm)
    return step_mm, grid.is_even and step_mm > coarse_mm and borne_out


def _on_slices(
    labels: NDArray[Any], frame: Dataset, grid: Grid, depth_mm: float, *, is_coarser: bool
) -> tuple[dict[int, placing.Labels], bool]:
    """A frame as it falls on the scan's slices, and whether its pixels are the scan's own."""
    position, orientation, spacing = plane_of(frame)
    in_plane = np.array([np.multiply(orientation[3:], spacing[0]), np.multiply(orientation[:3], spacing[1])])
    if np.abs(in_plane @ grid.normal * labels.shape).max() > grid.spacing_mm[0] / 2:
        raise InputError("The segmentation was drawn in another plane than the scan's slices.")
    distances_mm = np.abs((grid.origins - position) @ grid.normal)
    nearest = int(distances_mm.argmin())
    on_slice = distances_mm[nearest] <= max(placing.COINCIDE_WITHIN * grid.thickness_mm.min(), grid.rounding_mm)
    # A frame between slices covers those within its own thickness; so does one of a coarser segmentation.
    indices = [nearest] if on_slice and not is_coarser else np.flatnonzero(distances_mm <= depth_mm / 2).tolist()
    to_frame = np.linalg.pinv(in_plane)
    starts, steps = (grid.origins[indices] - position) @ to_frame, grid.steps[1:] @ to_frame
    exact = (
        on_slice and np.allclose(steps, np.rint(steps), atol=1e-3) and np.allclose(starts, np.rint(starts), atol=0.1)
    )
    planes = (placing.sample_plane(labels, start, steps, grid.shape[1:]) for start in starts)
    return {index: plane for index, plane in zip(indices, planes, strict=True) if plane.any()}, exact or not indices
