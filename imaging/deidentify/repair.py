"""Filling in what anonymisers leave blank or invalid, and what other tools insist on."""

import uuid

from pydicom import DataElement, Dataset, uid
from pydicom.datadict import dictionary_VR
from pydicom.tag import Tag

from imaging.readers.dicom_files import text
from imaging.readers.dicom_slices import MR_CLASSES

UTF_8 = "ISO_IR 192"
SERIES_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
# DICOM wants these present, but lets them be empty.
PATIENT_AND_STUDY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
OF_THE_SERIES = ("SeriesNumber", "InstanceNumber", "Manufacturer", "PositionReferenceIndicator")
CLASS_OF_MODALITY = {
    "MR": uid.MRImageStorage,
    "CR": uid.ComputedRadiographyImageStorage,
    "DX": uid.DigitalXRayImageStorageForPresentation,
}


def elements(**values: object) -> dict:
    """New elements by keyword, ready to be laid over a header's own."""
    return {Tag(keyword): DataElement(keyword, dictionary_VR(keyword), value) for keyword, value in values.items()}


def repaired(headers: list[Dataset], seed: str) -> list[Dataset]:
    """Copies with valid UIDs, in UTF-8. Blank UIDs are made from `seed`, so the same scan gets the same ones again."""
    first = headers[0]
    modality = text(first, "Modality") or ("MR" if text(first, "SOPClassUID") in MR_CLASSES else "CT")
    defaults = elements(**dict.fromkeys((*PATIENT_AND_STUDY, *OF_THE_SERIES)))
    shared = elements(
        **{keyword: _valid(text(first, keyword), f"{seed} {keyword}") for keyword in SERIES_UIDS},
        SOPClassUID=text(first, "SOPClassUID") or CLASS_OF_MODALITY.get(modality, uid.CTImageStorage),
        SpecificCharacterSet=UTF_8,
        Modality=modality,
    )
    instances = [text(header, "SOPInstanceUID") for header in headers]
    frames = [text(header, "ReferencedFrameNumber") for header in headers]
    if len(set(zip(instances, frames, strict=True))) < len(headers):
        instances = [""] * len(headers)
    copies = []
    for index, (header, instance) in enumerate(zip(headers, instances, strict=True)):
        own = elements(SOPInstanceUID=_valid(instance, f"{seed} {index}"))
        # Long values, such as icons and overlays, were never decoded, and nothing that is stored needs them.
        decoded = {tag: element for tag, element in header.items() if not element.is_raw}
        copies.append(Dataset(defaults | decoded | shared | own))
    return copies


def _valid(value: str, seed: str) -> str:
    return value if uid.UID(value).is_valid else uid_from(value or seed)


def uid_from(seed: str) -> uid.UID:
    """The UID of a name-based UUID (PS3.5 B.2), which needs no registered root."""
    return uid.UID(f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, seed).int}")
