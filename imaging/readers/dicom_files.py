"""Reading the headers of DICOM files, tolerantly and once."""

import logging
import struct
import warnings
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from pydicom import DataElement, Dataset, FileDataset, config, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_dataset, read_preamble
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag

from imaging.errors import InputError
from imaging.readers import limits

# pydicom quotes the values and file names that it complains of, and those may identify a patient.
logging.getLogger("pydicom").propagate = False
warnings.filterwarnings("ignore", module="pydicom")
config.settings.reading_validation_mode = config.IGNORE

CUT_SHORT = "The DICOM file is damaged or cut short."
UNDEFINED_LENGTH = 0xFFFFFFFF
END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
MAX_INFLATED_BYTES = limits.GB // 2
KEPT_HEADERS = 5000
KEPT_HEADER_BYTES = 100_000
SHARED_ELEMENT_BYTES = 1000
# The character set and the pixel representation decide how other elements' bytes are read.
CONTEXT_TAGS = (0x00080005, 0x00280103)
# Where Siemens, GE and Philips keep the b-value of a classic image: group, offset and creator.
PRIVATE_B_VALUES = (
    (0x0019, 0x0C, "SIEMENS MR HEADER"),
    (0x0043, 0x39, "GEMS_PARM_01"),
    (0x2001, 0x03, "Philips Imaging DD 001"),
)


@dataclass(frozen=True, eq=False)
class DicomFile:
    """`header` lacks the pixels and the private elements. `pixel_span` is (offset, length), if there are pixels."""

    path: Path
    header: Dataset
    syntax: uid.UID
    sop_class: str
    pixel_span: tuple[int, int] | None
    is_cut_short: bool

    def pixel_bytes(self) -> bytes:
        if self.pixel_span is None:
            raise InputError(CUT_SHORT)
        if self.syntax == uid.DeflatedExplicitVRLittleEndian:
            return bytes(dcmread(self.path, force=True).PixelData)
        with self.path.open("rb") as stream:
            stream.seek(self.pixel_span[0])
            return stream.read(self.pixel_span[1])


class HeaderReader:
    """Reads the files of one search.

    Slices of a series differ in a handful of elements, so the rest are decoded once and shared. The first few
    thousand headers are kept; in a larger import, the others are parsed again when their turn comes.
    """

    def __init__(self) -> None:
        self._files: dict[Path, DicomFile] = {}
        self._elements: dict[tuple[Any, ...], DataElement] = {}

    def read(self, path: Path) -> DicomFile:
        file = self._files.get(path) or self._parse(path)
        if len(self._files) < KEPT_HEADERS and file.pixel_span and file.pixel_span[0] < KEPT_HEADER_BYTES:
            self._files[path] = file
        return file

    def _parse(self, path: Path) -> DicomFile:
        try:
            with path.open("rb") as stream:
                deflated = _check_inflation(stream)
                parsed = dcmread(stream, stop_before_pixels=True, force=True)
                syntax = _syntax(parsed)
                rest: Any = parsed.buffer if deflated else stream
                span, cut = _find_pixels(rest, parsed)
            cut = cut or any(_is_short(element) for element in parsed.values())
            header = self._decoded(parsed)
            _add_private_b_value(parsed, header)
            sop_class = text(header, "SOPClassUID") or text(parsed.file_meta, "MediaStorageSOPClassUID")
        except InputError:
            raise
        except Exception as error:  # pydicom raises a dozen kinds on damaged files.
            raise InputError(CUT_SHORT) from error
        return DicomFile(path, header, syntax, sop_class, span, cut)

    def _decoded(self, parsed: Dataset) -> Dataset:
        if len(self._elements) > 100_000:
            self._elements.clear()
        context = tuple(str(getattr(parsed.get_item(tag), "value", "")) for tag in CONTEXT_TAGS)
        elements: dict[BaseTag, Any] = {}
        for tag, element in list(parsed.items()):
            if tag & 0x10000:
                continue
            if not isinstance(element, RawDataElement) or element.length > SHARED_ELEMENT_BYTES:
                elements[tag] = element
                continue
            key = (int(tag), element.VR, element.is_little_endian, element.value, context)
            if key not in self._elements:
                try:
                    self._elements[key] = parsed[tag]
                except Exception:  # One malformed element that nobody needs should not cost the scan.
                    continue
            elements[tag] = self._elements[key]
        return Dataset(elements)


def _add_private_b_value(parsed: Dataset, header: Dataset) -> None:
    if text(header, "Modality") != "MR" or "DiffusionBValue" in header:
        return
    for place in PRIVATE_B_VALUES:
        with suppress(KeyError, TypeError, ValueError, IndexError):
            value = parsed.get_private_item(*place).value
            # GE lists it first of four numbers, and may add a thousand million.
            header.DiffusionBValue = float(value[0] if isinstance(value, MultiValue) else value) % 1e9


def _check_inflation(stream: BinaryIO) -> bool:
    """Whether the file is deflated. pydicom inflates without limit, so the size is checked here first."""
    head = stream.read(132)
    stream.seek(0)
    read_preamble(stream, force=head[128:] != b"DICM")
    meta = read_dataset(stream, is_implicit_VR=False, is_little_endian=True, stop_when=lambda tag, *_: tag >> 16 != 2)
    deflated = meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while deflated and (block := stream.read(2**16)):
        size += len(inflater.decompress(block))
        if size > MAX_INFLATED_BYTES:
            raise InputError(f"The deflated DICOM file expands past the limit of {MAX_INFLATED_BYTES // 10**6} MB.")
    stream.seek(0)
    return deflated


def _syntax(parsed: FileDataset) -> uid.UID:
    implicit, _ = parsed.original_encoding
    unstated = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return uid.UID(parsed.file_meta.get("TransferSyntaxUID") or unstated)


def _find_pixels(stream: BinaryIO, parsed: Dataset) -> tuple[tuple[int, int] | None, bool]:
    """The span of the pixel data that `stream` has stopped before, and whether the file ends too soon for it."""
    start = stream.tell()
    opening = stream.read(12)
    if len(opening) < 12:
        return None, False
    explicit = opening[4:6] in (b"OB", b"OW", b"OF", b"OD", b"UN")
    order = "<" if parsed.original_encoding[1] else ">"
    (length,) = struct.unpack_from(f"{order}I", opening, 8 if explicit else 4)
    start += 12 if explicit else 8
    end = stream.seek(0, 2)
    if length != UNDEFINED_LENGTH:
        return (start, length), start + length > end
    tail_start = stream.seek(max(start, end - 2**16))
    delimiter = stream.read().rfind(END_OF_FRAGMENTS)
    return (start, tail_start + delimiter - start), delimiter < 0


def _is_short(element: DataElement | RawDataElement) -> bool:
    return isinstance(element, RawDataElement) and len(element.value or b"") < element.length < UNDEFINED_LENGTH


def text(header: Dataset, keyword: str) -> str:
    """An element's value as text, empty if it is absent, with a backslash between several values."""
    value = header.get(keyword)
    if isinstance(value, MultiValue):
        return "\\".join(map(str, value))
    return "" if value is None else str(value).replace("\0", "").strip()


def numbers(header: Dataset, keyword: str, count: int) -> tuple[float, ...] | None:
    """An element's values, if there are `count` of them and all are finite numbers."""
    value = header.get(keyword)
    try:
        values = tuple(float(item) for item in (value if isinstance(value, MultiValue | list) else [value]))
    except (TypeError, ValueError):
        return None
    return values if len(values) == count and all(abs(item) < 1e9 for item in values) else None


def number(header: Dataset, keyword: str, default: float) -> float:
    return (numbers(header, keyword, 1) or (default,))[0]


def frame_count(header: Dataset) -> int:
    return max(1, int(number(header, "NumberOfFrames", 1)))


FRAME_MACROS = (
    "PixelMeasuresSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelValueTransformationSequence",
    "FrameVOILUTSequence",
    "FrameContentSequence",
    "CTImageFrameTypeSequence",
    "CTReconstructionSequence",
    "MRImageFrameTypeSequence",
    "MREchoSequence",
    "MRModifierSequence",
    "MRDiffusionSequence",
    "MRTimingAndRelatedParametersSequence",
    "CardiacSynchronizationSequence",
    "SegmentIdentificationSequence",
)


def frame_headers(header: Dataset) -> list[Dataset]:
    """One header per frame. Those of a multi-frame image have their functional groups spread over the top level."""
    if "PerFrameFunctionalGroupsSequence" not in header:
        return [header]
    if len(header.PerFrameFunctionalGroupsSequence) != frame_count(header):
        raise InputError("Its header does not describe as many frames as it claims to hold.")
    common = {tag: element for tag, element in header.items() if tag >> 16 != 0x5200}
    for shared in header.get("SharedFunctionalGroupsSequence", []):
        common |= _spread(shared)
    frames = []
    for frame_number, groups in enumerate(header.PerFrameFunctionalGroupsSequence, start=1):
        frame = Dataset(common | _spread(groups))
        frame.add_new("ReferencedFrameNumber", "IS", frame_number)
        frames.append(frame)
    return frames


def _spread(groups: Dataset) -> dict[BaseTag, Any]:
    items = [item for macro in FRAME_MACROS for item in groups.get(macro) or []]
    return {element.tag: element for item in items for element in item if not element.is_private}
