"""Deciding which DICOM images are slices of a scan, and noting where each lies."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pydicom import Dataset, uid

from imaging.errors import InputError
from imaging.readers import limits
from imaging.readers.dicom_files import DicomFile, frame_count, frame_headers, number, numbers, text
from imaging.readers.dicom_pixels import require_decodable
from imaging.readers.found import Series, SourceFile
from imaging.readers.mr_volumes import Weighting, moment_of
from imaging.readers.series_choice import SURVEY
from imaging.readers.xray_views import is_side_view

XRAY_MODALITIES = ("CR", "DX")
CT_CLASSES = (uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage)
MR_CLASSES = (uid.MRImageStorage, uid.EnhancedMRImageStorage, uid.LegacyConvertedEnhancedMRImageStorage)
SLICE_CLASSES = (*CT_CLASSES, *MR_CLASSES)
CHEST = re.compile(r"CHEST|THORA|LUNG|PULM|TORAX|BRUST|POUMON|HEART|RIB|PORT", re.IGNORECASE)
SECONDARY_CAPTURE = re.compile(r"1\.2\.840\.10008\.5\.1\.4\.1\.1\.7(\.\d)?")


@dataclass(frozen=True, eq=False, slots=True)
class Slice:
    """A frame. Those over one range are told apart by `phase` and `acquisition`; in MR, by `weighting` and `moment`."""

    file: SourceFile
    frame_index: int
    series: Series
    instance_uid: str
    shape: tuple[int, int]
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    pixel_spacing_mm: tuple[float, ...]
    thickness_mm: float
    phase: tuple[str, ...]
    acquisition: float
    weighting: Weighting | None
    moment: tuple[float, ...]
    variant: str = ""


def modality_of(file: DicomFile) -> str:
    """Anonymisers may have blanked it."""
    by_class = "MR" if file.sop_class in MR_CLASSES else "CT" if file.sop_class in CT_CLASSES else ""
    return text(file.header, "Modality") or by_class


def why_not_a_scan(file: DicomFile) -> str:
    """Empty for a CT or MR slice, or a frontal chest X-ray."""
    header = file.header
    modality, image_type = modality_of(file), text(header, "ImageType").upper()
    if file.sop_class == uid.MediaStorageDirectoryStorage or "DirectoryRecordSequence" in header:
        return "A disc's directory file, which holds no image."
    if "LOCALIZER" in image_type or "SCOUT" in image_type:
        return "A localizer (scout), not a slice of the scan."
    if modality in XRAY_MODALITIES:
        if _is_capture(file, image_type):
            return "A secondary capture, such as a scanned form or screenshot, whose pixels may show a name."
        part = text(header, "BodyPartExamined")
        if part and not CHEST.search(part):
            return f"An X-ray (modality {modality}) that is not of the chest."
        return "A lateral or oblique X-ray; only frontal ones are imported." if is_side_view(header) else ""
    if modality not in ("CT", "MR"):
        return f"Not CT, MR or a chest X-ray: its modality is {modality[:16] or 'not given'}."
    if _is_capture(file, image_type):
        return "A secondary capture, such as a dose sheet or screenshot, not a slice."
    if file.pixel_span is None and file.sop_class and file.sop_class not in SLICE_CLASSES:
        return "A DICOM file that holds no image."
    return _why_not_an_mr_slice(header, image_type) if modality == "MR" else ""


def _why_not_an_mr_slice(header: Dataset, image_type: str) -> str:
    if SURVEY.search(text(header, "SeriesDescription")):
        return "An MR localizer, going by its description."
    if "MOSAIC" in image_type:
        return "A mosaic of many slices in one picture; convert its series to NIfTI first, with dcm2niix for example."
    return ""


def _is_capture(file: DicomFile, image_type: str) -> bool:
    """Captures may have the patient's name burned in. Some converters file true slices under the same class."""
    if re.search(r"DOSE|SCREEN ?SAVE|PROT(?!ON)|REPORT", image_type) or number(file.header, "SamplesPerPixel", 1) != 1:
        return True
    is_xray = text(file.header, "Modality") in XRAY_MODALITIES
    is_slice = "AXIAL" in image_type and "ImagePositionPatient" in file.header and not is_xray
    return bool(SECONDARY_CAPTURE.fullmatch(file.sop_class)) and not is_slice


def image_shape(file: DicomFile) -> tuple[int, int]:
    """Rows and columns, once the file is known to be able to deliver them."""
    rows, columns, bits = (int(number(file.header, keyword, 0)) for keyword in ("Rows", "Columns", "BitsAllocated"))
    limits.require_plausible((rows, columns))
    if bits not in (1, 8, 16, 32):
        raise InputError(f"Its header gives {bits} bits a pixel, which cannot be read.")
    require_decodable(file)
    return rows, columns


def series_of(header: Dataset) -> Series:
    keywords = (
        "PatientID",
        "PatientName",
        "AccessionNumber",
        "StudyInstanceUID",
        "SeriesInstanceUID",
        "FrameOfReferenceUID",
        "SeriesNumber",
        "SeriesDescription",
        "ConvolutionKernel",
        "BodyPartExamined",
        "IssuerOfPatientID",
        "PatientBirthDate",
        "StudyDescription",
    )
    return _series(*(text(header, keyword) for keyword in keywords))


_series = lru_cache(maxsize=16)(Series)


def slices_of(source: SourceFile, file: DicomFile) -> list[Slice]:
    shape = image_shape(file)
    limits.require_plausible((frame_count(file.header), *shape))
    frames, is_mr = frame_headers(file.header), modality_of(file) == "MR"
    if len(frames) != frame_count(file.header):
        raise InputError("A multi-frame image that does not say where its frames lie.")
    return [
        Slice(
            source,
            index,
            series_of(frame),
            text(frame, "SOPInstanceUID"),
            shape,
            *plane_of(frame),
            number(frame, "SliceThickness", 0),
            tuple(text(frame, keyword) for keyword in ("TemporalPositionIndex", "StackID")),
            number(frame, "AcquisitionNumber", 0),
            Weighting.of(frame) if is_mr else None,
            moment_of(frame) if is_mr else (),
        )
        for index, frame in enumerate(frames)
        if "LOCALIZER" not in text(frame, "FrameType")
    ]


def plane_of(frame: Dataset) -> tuple[tuple[float, ...], tuple[float, ...], tuple[float, ...]]:
    """A frame's position, orientation and pixel spacing."""
    position = numbers(frame, "ImagePositionPatient", 3)
    orientation = numbers(frame, "ImageOrientationPatient", 6)
    spacing = numbers(frame, "PixelSpacing", 2)
    if not (position and orientation and spacing and min(spacing) > 0 and _spans_a_plane(orientation)):
        raise InputError("It has no usable position, orientation or pixel spacing, so it cannot be placed.")
    return position, orientation, spacing


@lru_cache(maxsize=16)
def _spans_a_plane(orientation: tuple[float, ...]) -> bool:
    return bool(abs(np.linalg.norm(np.cross(orientation[:3], orientation[3:])) - 1) < 0.05)
