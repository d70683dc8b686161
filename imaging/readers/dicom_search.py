"""Turning the DICOM files of a search into scans and masks."""

import re
from dataclasses import dataclass
from functools import partial
from os.path import commonpath
from pathlib import PurePosixPath

import numpy as np
from pydicom import Dataset

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers import dicom_stacks, limits
from imaging.readers.dicom_files import CUT_SHORT, DicomFile, HeaderReader, numbers, text
from imaging.readers.dicom_seg import found_seg
from imaging.readers.dicom_slices import (
    SLICE_CLASSES,
    XRAY_MODALITIES,
    Slice,
    image_shape,
    series_of,
    slices_of,
    why_not_a_scan,
)
from imaging.readers.dicom_volumes import read_frames
from imaging.readers.failures import as_input_error
from imaging.readers.found import Format, Found, FoundScan, SourceFile
from imaging.readers.names import stem
from imaging.readers.picture_grids import radiograph_grid
from imaging.readers.rtstruct import found_rtstruct
from imaging.readers.xray_views import orientation_of
from imaging.volume import Modality

MASK_READERS = {"SEG": found_seg, "RTSTRUCT": found_rtstruct}
COUNTER = re.compile(r"[\da-f-]{6,}|\d+(\.\d+)*")


@dataclass(frozen=True)
class Casualty:
    """An unreadable file, with as much as it could tell of the series it belongs to."""

    file: SourceFile
    position: tuple[float, ...] | None
    sop_class: str
    instance_uid: str
    series_uid: str

    def leaves_a_hole_in(self, stack: list[Slice], grid: Grid) -> bool:
        """A file cut inside its series UID holds only the beginning of it."""
        near = any(item.file.shown.parent == self.file.shown.parent for item in stack)
        series_uid = stack[0].series.series_uid
        if not (series_uid.startswith(self.series_uid) and (near or self.series_uid == series_uid != "")):
            return False
        if self.position:
            return all(item.position != self.position for item in stack)
        is_absent = all(item.instance_uid != self.instance_uid for item in stack)
        return (self.sop_class in SLICE_CLASSES and is_absent) or not grid.is_even


class DicomSearch:
    """Give it each file with `add`, then `finish`. The `empty` files may have been slices."""

    def __init__(self, found: Found, empty: list[SourceFile]) -> None:
        self._empty = {_naming(file) for file in empty}
        self._found = found
        self._reader = HeaderReader()
        self._slices: list[Slice] = []
        self._casualties: list[Casualty] = []

    def add(self, source: SourceFile) -> None:
        header = Dataset()
        try:
            file = self._reader.read(source.path)
            header = file.header
            with as_input_error():
                self._sort(source, file)
        except InputError as error:
            self._found.skip([source], str(error), failed=True)
            uids = (text(header, keyword) for keyword in ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID"))
            self._casualties.append(Casualty(source, numbers(header, "ImagePositionPatient", 3), *uids))

    def _sort(self, source: SourceFile, file: DicomFile) -> None:
        modality = text(file.header, "Modality")
        is_bare = not modality and file.pixel_span is None and "DirectoryRecordSequence" not in file.header
        if file.is_cut_short or is_bare:
            raise InputError(CUT_SHORT)
        if modality in MASK_READERS:
            self._found.masks.append(MASK_READERS[modality](source, file))
        elif reason := why_not_a_scan(file):
            self._found.skip([source], reason)
        elif file.pixel_span is None:
            raise InputError(CUT_SHORT)
        elif modality in XRAY_MODALITIES:
            self._found.scans.append(self._xray(source, file))
        else:
            self._slices += slices_of(source, file)

    def finish(self) -> None:
        for stack in dicom_stacks.stacks(self._slices, self._found):
            files = list(dict.fromkeys(item.file for item in stack))
            try:
                self._found.scans.append(self._scan(stack, files))
            except InputError as error:
                self._found.skip(files, str(error), failed=True)

    def _scan(self, stack: list[Slice], files: list[SourceFile]) -> FoundScan:
        grid = dicom_stacks.grid_of(stack)
        limits.require_plausible(grid.shape)
        if any(casualty.leaves_a_hole_in(stack, grid) for casualty in self._casualties):
            raise InputError("Another file of its series is damaged or cut short, so the scan would be incomplete.")
        if len(files) == len(stack) and any(_naming(file) in self._empty for file in files):
            raise InputError("A file named like its slices is empty, so the scan would be incomplete.")
        location = PurePosixPath(commonpath([file.shown for file in files]))
        read = partial(read_frames, self._reader, [(item.file, item.frame_index) for item in stack], grid)
        first, modality = stack[0], Modality.MR if stack[0].weighting else Modality.CT
        name = "_".join([stem(location), *re.findall(r"[^\W_]+", first.variant.replace("b=", "b"))])
        scan = FoundScan(name, location, files, Format.DICOM, grid, read, modality=modality, variant=first.variant)
        scan.series, scan.notes = first.series, _notes(grid, modality)
        return scan

    def _xray(self, source: SourceFile, file: DicomFile) -> FoundScan:
        spacings = (numbers(file.header, keyword, 2) for keyword in ("PixelSpacing", "ImagerPixelSpacing"))
        spacing = next((pair for pair in spacings if pair and min(pair) > 0), None)
        grid = radiograph_grid(image_shape(file), spacing, orientation_of(file.header))
        read = partial(read_frames, self._reader, [(source, 0)], grid)
        scan = FoundScan(stem(source.shown), source.shown, [source], Format.DICOM, grid, read, is_xray=True)
        scan.series, scan.measured = series_of(file.header), spacing is not None
        return scan


def _naming(file: SourceFile) -> tuple[PurePosixPath, str]:
    """What the files of a series share: their folder, and their name but for its counters, UIDs or hashes."""
    return file.shown.parent, COUNTER.sub("#", file.shown.name.casefold())


def _notes(grid: Grid, modality: Modality) -> list[str]:
    notes = []
    gaps_mm = np.diff(grid.depths_mm)
    if not grid.is_even:
        notes.append(f"Slices lie {gaps_mm.min():.3g} to {gaps_mm.max():.3g} mm apart; some may be missing.")
    tilt_deg = np.degrees(np.arccos(min(1, grid.spacing_mm[0] / float(np.linalg.norm(grid.slice_step)))))
    if tilt_deg > 0.5:
        what = "The gantry was tilted" if modality is Modality.CT else "Its slices are sheared"
        notes.append(f"{what} by {tilt_deg:.1f} degrees.")
    return notes
