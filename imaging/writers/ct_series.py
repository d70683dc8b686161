"""The CT series that a SEG or an RTSTRUCT refers to.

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

from imaging.deidentify.repair import PATIENT_AND_STUDY, SERIES_UIDS, UTF_8
from imaging.grid import Grid
from imaging.layers import IMAGES
from imaging.layout import Layout
from imaging.readers.own_exports import SOFTWARE, copy_uid, short_text
from imaging.writers.contoured_scan import ContouredScan, new_file, slice_name
from imaging.writers.dicom_values import decimals, derived_uid, item

# Present even if empty.
REQUIRED = (*PATIENT_AND_STUDY, "SeriesNumber", "Manufacturer", "PatientPosition", "KVP", "AcquisitionNumber")
OPTIONAL_OF_PATIENT = (
    *("IssuerOfPatientID", "StudyDescription", "PatientAge", "PatientSize", "PatientWeight"),
    *("PatientIdentityRemoved", "DeidentificationMethod", "DeidentificationMethodCodeSequence"),
    "LongitudinalTemporalInformationModified",
)
OPTIONAL = (
    *OPTIONAL_OF_PATIENT,
    *SERIES_UIDS,
    *("SOPInstanceUID", "InstanceNumber"),
    *("SeriesDate", "SeriesTime", "SeriesDescription", "ManufacturerModelName", "ConvolutionKernel"),
    *("SliceThickness", "GantryDetectorTilt", "ReconstructionDiameter", "XRayTubeCurrent", "ExposureTime", "Exposure"),
    *("ContrastBolusAgent", "LossyImageCompression"),
)
LUNG_WINDOW = (-600, 1500)
# For any other part, or none, DICOM wants a Laterality, if only an empty one.
UNPAIRED_PARTS = (
    *("HEAD", "BRAIN", "NECK", "HEADNECK", "CHEST", "HEART", "ABDOMEN", "LIVER", "PELVIS", "WHOLEBODY"),
    *("CHESTABDOMEN", "CHESTABDPELVIS", "ABDOMENPELVIS", "SPINE", "CSPINE", "TSPINE", "LSPINE"),
)


def as_dicom_slices(scan: ContouredScan) -> ContouredScan:
    """A scan that did not come as DICOM is turned to the slices on which it was contoured."""
    return scan if scan.headers else scan.turned(scan.to_stored or Layout.to_standard(scan.volume.grid))


def ct_headers(scan: ContouredScan) -> list[Dataset]:
    """A valid CT header, without pixels, for each slice."""
    grid = scan.volume.grid
    sources = scan.headers or [invented_header(scan)] * grid.shape[0]
    shared = image_plane(grid) | pixel_format(calibrated=scan.volume.calibrated)
    headers = []
    for index, source in enumerate(sources):
        header = item(**(dict.fromkeys(REQUIRED) | shared | fallback_uids(scan, index)))
        header.InstanceNumber = index + 1
        header.ImagePositionPatient = decimals(grid.origins[index])
        copy_valid(source, header, (*REQUIRED, *OPTIONAL))
        if scan.body_part:
            header.BodyPartExamined = scan.body_part
        else:
            copy_valid(source, header, ("BodyPartExamined", "Laterality"))
        if header.get("BodyPartExamined") not in UNPAIRED_PARTS:
            header.setdefault("Laterality", None)
        if "ReferencedFrameNumber" in source:
            # The frames of one Enhanced CT image become slices, which are other objects in another series.
            header.SeriesInstanceUID = derived_uid(header.SeriesInstanceUID, "slices")
            header.SOPInstanceUID, header.InstanceNumber = derived_uid(header.SOPInstanceUID, index), index + 1
        headers.append(header)
    return headers


def exported_headers(scan: ContouredScan) -> list[Dataset]:
    """Under the clinical UIDs, an archive would take these rewritten images for the originals, and might keep them."""
    headers = ct_headers(scan)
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


def pixel_format(*, calibrated: bool) -> dict[str, object]:
    window = {"WindowCenter": LUNG_WINDOW[0], "WindowWidth": LUNG_WINDOW[1]} if calibrated else {}
    return window | {
        "SpecificCharacterSet": UTF_8,
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "ImageType": ["DERIVED", "SECONDARY", "AXIAL"],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
        "RescaleType": "HU" if calibrated else "US",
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


def write_ct(scan: ContouredScan, headers: Sequence[Dataset], folder: Path) -> None:
    for index, (header, image) in enumerate(zip(headers, scan.volume.voxels, strict=True)):
        header.add_new("PixelData", "OW", np.ascontiguousarray(image, dtype="<i2").tobytes())
        save(header, new_file(folder, IMAGES, scan.name, slice_name(index, ".dcm")))
        del header.PixelData


def save(dataset: Dataset, path: Path, syntax: uid.UID = uid.ExplicitVRLittleEndian) -> None:
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path, enforce_file_format=True)
