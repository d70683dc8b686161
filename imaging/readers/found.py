"""What a search of files turns up, and what reading it gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid
from imaging.volume import Modality, Volume

if TYPE_CHECKING:
    from pydicom import Dataset


class Format(StrEnum):
    DICOM = "dicom"
    NIFTI = "nifti"
    NRRD = "nrrd"
    METAIMAGE = "metaimage"
    PICTURES = "pictures"
    SEG = "seg"
    RTSTRUCT = "rtstruct"


class PictureKind(StrEnum):
    STACK = "stack"
    SLICES = "slices"
    XRAYS = "xrays"


@dataclass(frozen=True)
class PictureOptions:
    """What PNG and JPEG files cannot say for themselves.

    `spacing_mm` is (between columns, between rows[, between slices]); slices run from feet to head, or the other way
    if their spacing is negative. `origin_lps` is the centre of the first pixel of the first picture. `hu_offset` is
    what was added to the Hounsfield units to make them positive. With no `kind`, the pictures decide it.
    """

    spacing_mm: tuple[float, ...] | None = None
    origin_lps: tuple[float, ...] | None = None
    hu_offset: float | None = None
    kind: PictureKind | None = None


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file at `path`, which the user knows as `shown`; that runs through any archive it came in."""

    path: Path
    shown: PurePosixPath


@dataclass(frozen=True)
class Skipped:
    """A file left out. It `failed` if it looked like something to import but could not be read."""

    path: str
    reason: str
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Series:
    """What a DICOM series says of itself, identifiers included."""

    patient_id: str
    patient_name: str
    accession_number: str
    study_uid: str
    series_uid: str
    frame_of_reference_uid: str
    number: str
    description: str
    kernel: str
    body_part: str
    issuer: str
    birth_date: str
    study_description: str = ""


@dataclass(frozen=True, eq=False)
class ScanData:
    """A scan in the order it came.

    `headers` has one entry per slice for DICOM, and none otherwise. They share elements, so replace an element rather
    than assign to it. A frame of a multi-frame image has its geometry at the top level, as a classic slice would, and
    its number in ReferencedFrameNumber. They are the first sequence's, and `other_headers` all the others'.
    """

    volume: Volume
    headers: "list[Dataset]" = field(default_factory=list)
    other_headers: "list[Dataset]" = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class OtherSequence:
    """A further sequence as it came, which a mask may have been drawn on."""

    name: str
    series_uid: str
    grid: Grid


@dataclass(frozen=True)
class SequenceSource:
    """What one series or file is called within its case, and the `sequence` that it was taken for, if any."""

    name: str
    modality: Modality | None
    sequence: str


@dataclass(eq=False)
class FoundScan:
    """A scan whose voxels `read` fetches. `location` is its file, or the folder of its files.

    Unless `measured`, the source gave no pixel size and the grid's is nominal. `modality` is None where nothing states
    it. `variant` tells the volumes of one series or file apart, as in "echo 2". A scan with a `question` is imported
    only if the user chooses it.
    """

    name: str
    location: PurePosixPath
    files: list[SourceFile]
    format: Format
    grid: Grid
    read: Callable[[], ScanData]
    is_xray: bool = False
    measured: bool = True
    series: Series | None = None
    notes: list[str] = field(default_factory=list)
    modality: Modality | None = None
    variant: str = ""
    question: str = ""
    sequences: tuple[str, ...] = ()
    others: tuple[OtherSequence, ...] = ()


@dataclass(frozen=True)
class Stated:
    """What one of our exports wrote a segment as. `layer` may be unknown, and no `label` means not reviewed."""

    layer: str
    label: str | None


@dataclass(frozen=True)
class Exported:
    """What an export's manifest says of a mask: its scan's name and, by layer, whether it was complete.

    A picture is of the slice at `index`.
    """

    scan: str
    index: int | None
    complete: dict[str, bool]


@dataclass(frozen=True, eq=False)
class Segment:
    """One structure of a mask file. `voxels` are indices into the flattened scan; if `stated`, maybe none."""

    value: int
    name: str
    voxels: NDArray[np.int32]
    stated: Stated | None = None

    @property
    def key(self) -> str:
        """What a user calls it: its name, or else its number."""
        return self.name or str(self.value)


@dataclass(frozen=True)
class PlacedMask:
    segments: list[Segment]
    notes: list[str] = field(default_factory=list)


@dataclass(eq=False)
class FoundMask:
    """A mask that `read` places on a scan's grid.

    SEG and RTSTRUCT name the series and frame they were drawn on; volumes have a `grid`.
    """

    name: str
    location: PurePosixPath
    files: list[SourceFile]
    format: Format
    read: Callable[[Grid], PlacedMask]
    series_uids: frozenset[str] = frozenset()
    frame_of_reference_uid: str = ""
    grid: Grid | None = None
    export: Exported | None = None


@dataclass
class Found:
    scans: list[FoundScan] = field(default_factory=list)
    masks: list[FoundMask] = field(default_factory=list)
    tables: list[SourceFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    sources: list[SequenceSource] = field(default_factory=list)

    def skip(self, files: list[SourceFile], reason: str, *, failed: bool = False) -> None:
        self.skipped += [Skipped(str(file.shown), reason, failed) for file in files]
