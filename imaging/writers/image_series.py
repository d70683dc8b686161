"""The CT or MR series that a SEG or an RTSTRUCT refers to.

It is built afresh from the stored voxels, since real headers are often invalid and other scans have none. From the
scan's own headers it takes who and what it is, and how it was acquired.
"""

from collections.abc import Sequence
from copy import copy
from pathlib import Path

import numpy as np
from pydicom import Dataset, config, uid
from pydicom.dataelem import DataElement
from pydicom.dataset import FileMetaDataset
from pydicom.valuerep import format_number_as_ds

from imaging.burden.layers import chest_layers
from imaging.deidentify.repair import PATIENT_AND_STUDY, SERIES_UIDS, UTF_8
from imaging.grid import Grid
from imaging.intensities import as_int16, int16_scaling
from imaging.layers import IMAGES
from imaging.layout import Layout
from imaging.readers.dicom_files import number as number_in
from imaging.readers.own_exports import SOFTWARE, copy_uid, short_text
from imaging.volume import Modality, Volume, Voxels
from imaging.writers.contoured_scan import ContouredScan, new_file, slice_name
from imaging.writers.dicom_values import decimals, derived_uid, item

# Present even if empty.
REQUIRED = (*PATIENT_AND_STUDY, "SeriesNumber", "Manufacturer", "PatientPosition")
OPTIONAL_OF_PATIENT = (
    *("IssuerOfPatientID", "StudyDescription", "PatientAge", "PatientSize", "PatientWeight"),
    *("PatientIdentityRemoved", "DeidentificationMethod", "DeidentificationMethodCodeSequence"),
    "LongitudinalTemporalInformationModified",
)
OPTIONAL_OF_STUDY = (*OPTIONAL_OF_PATIENT, "StudyInstanceUID", "FrameOfReferenceUID", "ManufacturerModelName")
OPTIONAL_OF_SERIES = (
    *("SeriesInstanceUID", "SOPInstanceUID", "InstanceNumber", "SeriesDate", "SeriesTime", "SeriesDescription"),
    *("SliceThickness", "ReconstructionDiameter", "ContrastBolusAgent", "LossyImageCompression"),
)
# By modality, the required and the optional.
ACQUISITION = {
    Modality.CT: (
        ("KVP", "AcquisitionNumber"),
        ("ConvolutionKernel", "GantryDetectorTilt", "XRayTubeCurrent", "ExposureTime", "Exposure"),
    ),
    Modality.MR: (("RepetitionTime", "EchoTime", "EchoTrainLength"), ("MagneticFieldStrength", "FlipAngle")),
}
FURTHER_SERIES_FROM = 8000
NARROW_WINDOW = 100
LUNG_WINDOW = (-600, 1500)
# For any other part, or none, DICOM wants a Laterality, if only an empty one.
UNPAIRED_PARTS = (
    *("HEAD", "BRAIN", "NECK", "HEADNECK", "CHEST", "HEART", "ABDOMEN", "LIVER", "PELVIS", "WHOLEBODY"),
    *("CHESTABDOMEN", "CHESTABDPELVIS", "ABDOMENPELVIS", "SPINE", "CSPINE", "TSPINE", "LSPINE"),
)


def as_dicom_slices(scan: ContouredScan) -> ContouredScan:
    """A scan that did not come as DICOM is turned to the slices on which it was contoured."""
    return scan if scan.headers else scan.turned(scan.to_stored or Layout.to_standard(scan.volume.grid))


def image_headers(scan: ContouredScan, number: int = 0) -> list[Dataset]:
    """A valid header, without pixels, for each slice of one sequence. Only the first has headers of its own."""
    grid, sequence = scan.volume.grid, scan.volume.sequences[number]
    sources = scan.headers or [invented_header(scan)] * grid.shape[0]
    shared = dict.fromkeys(REQUIRED) | image_plane(grid) | pixel_format(sequence) | window(scan, number)
    # An enhanced image may hold several scans, whose slices must not get the same UIDs.
    frames = [int(source.get("ReferencedFrameNumber", 0)) for source in sources]
    part = (min(frames),) if max(frames) > len(frames) else ()
    headers = []
    for index, source in enumerate(sources):
        header = item(**(shared | fallback_uids(scan, index)))
        header.InstanceNumber = index + 1
        header.ImagePositionPatient = decimals(grid.origins[index])
        copy_valid(source, header, (*REQUIRED, *OPTIONAL_OF_STUDY))
        add_acquisition(Dataset() if number else source, header)
        if scan.body_part:
            header.BodyPartExamined = scan.body_part
        else:
            copy_valid(source, header, ("BodyPartExamined", "Laterality"))
        if header.get("BodyPartExamined") not in UNPAIRED_PARTS:
            header.setdefault("Laterality", None)
        if "ReferencedFrameNumber" in source:
            # The frames of one enhanced image become slices, which are other objects in another series.
            header.SeriesInstanceUID = derived_uid(header.SeriesInstanceUID, "slices", *part)
            header.SOPInstanceUID, header.InstanceNumber = derived_uid(header.SOPInstanceUID, index, *part), index + 1
        if number:
            identity = (header.StudyInstanceUID, scan.checksum, scan.name, number)
            header.SeriesInstanceUID, header.SOPInstanceUID = derived_uid(identity), derived_uid(identity, index)
            header.SeriesNumber, header.InstanceNumber = FURTHER_SERIES_FROM + number, index + 1
        if scan.volume.others:
            header.SeriesDescription = short_text(sequence.sequence)
        headers.append(header)
    return headers


def add_acquisition(source: Dataset, header: Dataset) -> None:
    """What `source` says of how the images were made, and what DICOM wants said even where that is not known."""
    required, optional = ACQUISITION[Modality(header.Modality)]
    header.update(item(**dict.fromkeys(required)))
    copy_valid(source, header, (*required, *optional, *OPTIONAL_OF_SERIES))
    if header.Modality == Modality.MR:
        kinds = np.atleast_1d(source.get("ScanningSequence") or ()).tolist()
        # Scanners state combinations that DICOM forbids. RM is research mode, the nearest to unknown.
        is_allowed = kinds and set(kinds) <= {"SE", "IR", "GR", "EP"} and not {"SE", "GR"} <= set(kinds)
        header.ScanningSequence, header.SequenceVariant = kinds if is_allowed else "RM", "NONE"
        header.ScanOptions, header.MRAcquisitionType = None, None
        if source.get("MRAcquisitionType") in ("2D", "3D"):
            header.MRAcquisitionType = source.MRAcquisitionType
        if is_allowed and "IR" in kinds:
            header.InversionTime = None
            copy_valid(source, header, ["InversionTime"])


def exported_headers(scan: ContouredScan) -> list[Dataset]:
    """Under the clinical UIDs, an archive would take these rewritten images for the originals, and might keep them."""
    headers = image_headers(scan)
    if scan.headers and not str(scan.headers[0].get("DeidentificationMethod")).startswith(SOFTWARE):
        for source, header in zip(scan.headers, headers, strict=True):
            header.SeriesInstanceUID = copy_uid(source.SeriesInstanceUID)
            header.SOPInstanceUID = copy_uid(header.SOPInstanceUID)
    return headers


def invented_header(scan: ContouredScan) -> Dataset:
    header = Dataset()
    header.PatientName = short_text(scan.patient.replace("=", "_").replace("^", "_"), 63) + "^"
    header.PatientID = short_text(scan.patient)
    header.SeriesDescription, header.SeriesNumber, header.PatientPosition = short_text(scan.name), 1, "HFS"
    return header


def fallback_uids(scan: ContouredScan, index: int) -> dict[str, object]:
    identity = (scan.checksum, scan.patient, scan.name)
    return {keyword: derived_uid(identity, keyword) for keyword in SERIES_UIDS} | {
        "SOPInstanceUID": derived_uid(identity, index)
    }


def image_plane(grid: Grid) -> dict[str, object]:
    slice_mm, row_mm, column_mm = grid.spacing_mm
    return {
        "Rows": grid.shape[1],
        "Columns": grid.shape[2],
        "PixelSpacing": decimals([row_mm, column_mm]),
        "SliceThickness": decimals([slice_mm])[0],
        "ImageOrientationPatient": decimals([*grid.column_step / column_mm, *grid.row_step / row_mm]),
        "PositionReferenceIndicator": None,
    }


def window(scan: ContouredScan, number: int) -> dict[str, object]:
    """The lung window is also that of every scan stored before windows were, so that its export stays the same."""
    sequence = scan.volume.sequences[number]
    if sequence.calibrated and (chest_layers(list(scan.masks)) or not scan.windows):
        return {"WindowCenter": LUNG_WINDOW[0], "WindowWidth": LUNG_WINDOW[1]}
    if not (scan.windows and (sequence.calibrated or sequence.modality is Modality.MR)):
        return {}
    low, high = scan.windows[number]
    # The usual function takes the values for whole numbers, and no width below 1.
    exact: dict[str, object] = {"VOILUTFunction": "LINEAR_EXACT"} if high - low < NARROW_WINDOW else {}
    return {"WindowCenter": decimal((low + high) / 2), "WindowWidth": decimal(high - low)} | exact


def decimal(value: float) -> str:
    """Unlike a position, a value may be far smaller than a nanometre."""
    return format_number_as_ds(float(value))


def pixel_format(sequence: Volume) -> dict[str, object]:
    is_ct = sequence.modality is Modality.CT
    rescaling = {"RescaleSlope": 1, "RescaleIntercept": 0, "RescaleType": "HU" if sequence.calibrated else "US"}
    return (rescaling if is_ct else {}) | {
        "SpecificCharacterSet": UTF_8,
        "SOPClassUID": uid.CTImageStorage if is_ct else uid.MRImageStorage,
        "Modality": str(sequence.modality),
        "ImageType": ["DERIVED", "SECONDARY", "AXIAL" if is_ct else "OTHER"],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
    }


def copy_valid(source: Dataset, target: Dataset, keywords: Sequence[str]) -> None:
    """Copy those of the attributes that have a value which DICOM allows."""
    for keyword in keywords:
        if keyword in source and not (element := source[keyword]).is_empty and is_valid(element):
            target.add(copy(element))


def is_valid(element: DataElement) -> bool:
    if element.VR == "SQ":
        return True
    values = [str(value) for value in element.value] if element.VM > 1 else str(element.value)
    try:
        DataElement(element.tag, element.VR, values, validation_mode=config.RAISE)
    except (ValueError, TypeError, OverflowError):
        return False
    return element.keyword != "PatientSex" or element.value in ("M", "F", "O")


def write_images(scan: ContouredScan, first_headers: Sequence[Dataset], folder: Path) -> None:
    """A series for each sequence."""
    for number, (name, sequence) in enumerate(scan.named_sequences().items()):
        headers = image_headers(scan, number) if number else first_headers
        scalings = rescalings(sequence.voxels, () if number else scan.headers)
        for index, (header, image, scaling) in enumerate(zip(headers, sequence.voxels, scalings, strict=True)):
            if scaling != (1, 0):
                header.update(item(RescaleSlope=decimal(scaling[0]), RescaleIntercept=decimal(scaling[1])))
                header.setdefault("RescaleType", "US")
            header.add_new("PixelData", "OW", np.ascontiguousarray(as_int16(image, *scaling), dtype="<i2").tobytes())
            save(header, new_file(folder, IMAGES, name, slice_name(index, ".dcm")))
            del header.PixelData


def rescalings(voxels: Voxels, sources: Sequence[Dataset]) -> list[tuple[float, float]]:
    """Each slice's slope and intercept. For fractions they are the scanner's own, if those give the values back."""
    if sources and voxels.dtype != np.int16:
        own = [(number_in(x, "RescaleSlope", 1) or 1, number_in(x, "RescaleIntercept", 0)) for x in sources]
        restored = (as_int16(image, m, b) * m + b for image, (m, b) in zip(voxels, own, strict=True))
        if all(np.allclose(back, image, rtol=1e-6, atol=0) for back, image in zip(restored, voxels, strict=True)):
            return own
    slope, intercept = (float(decimal(value)) for value in int16_scaling(voxels))
    return [(slope, intercept)] * len(voxels)


def save(dataset: Dataset, path: Path, syntax: uid.UID = uid.ExplicitVRLittleEndian) -> None:
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path, enforce_file_format=True)
