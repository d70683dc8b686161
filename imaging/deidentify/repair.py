"""Filling in what anonymisers leave blank or invalid, and what other tools insist on."""

import uuid

from pydicom import DataElement, Dataset, uid
from pydicom.datadict import dictionary_VR
from pydicom.tag import Tag

from imaging.readers.dicom_files import text

SERIES_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
PRESENT_EVEN_IF_EMPTY = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
    "SeriesNumber",
    "InstanceNumber",
    "Manufacturer",
    "PositionReferenceIndicator",
)
CLASS_OF_MODALITY = {"CR": uid.ComputedRadiographyImageStorage, "DX": uid.DigitalXRayImageStorageForPresentation}


def elements(**values: object) -> dict:
    """New elements by keyword, ready to be laid over a header's own."""
    return {Tag(keyword): DataElement(keyword, dictionary_VR(keyword), value) for keyword, value in values.items()}


def repaired(headers: list[Dataset], seed: str) -> list[Dataset]:
    """Copies with valid UIDs, in UTF-8. Blank UIDs are made from `seed`, so the same scan gets the same ones again."""
    first = headers[0]
    modality = text(first, "Modality") or "CT"
    defaults = elements(**dict.fromkeys(PRESENT_EVEN_IF_EMPTY))
    shared = elements(
        **{keyword: _valid(text(first, keyword), f"{seed} {keyword}") for keyword in SERIES_UIDS},
        SOPClassUID=text(first, "SOPClassUID") or CLASS_OF_MODALITY.get(modality, uid.CTImageStorage),
        SpecificCharacterSet="ISO_IR 192",
        Modality=modality,
    )
    instances = [text(header, "SOPInstanceUID") for header in headers]
    frames = [text(header, "ReferencedFrameNumber") for header in headers]
    if len(set(zip(instances, frames, strict=True))) < len(headers):
        instances = [""] * len(headers)
    copies = []
    for index, (header, instance) in enumerate(zip(headers, instances, strict=True)):
        own = elements(SOPInstanceUID=_valid(instance, f"{seed} {index}"))
        copies.append(Dataset(defaults | dict(header.items()) | shared | own))
    return copies


def _valid(value: str, seed: str) -> str:
    return value if uid.UID(value).is_valid else f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, value or seed).int}"
