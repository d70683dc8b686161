"""The basic profile of DICOM PS3.15 Annex E, with the options for cleaned descriptors and shifted dates.

It goes further than the profile: every sequence, binary value and free text that is not known to be harmless is
removed, whether the standard lists it or not.
"""

import re
from collections.abc import Callable
from datetime import date
from functools import cache

from dicomanonymizer.dicom_anonymization_databases import dicomfields_2026c as table
from pydicom import DataElement, Dataset
from pydicom.tag import Tag

from imaging.deidentify.descriptions import cleaned
from imaging.deidentify.pseudonyms import Pseudonyms
from imaging.deidentify.repair import elements
from imaging.errors import InputError
from imaging.readers.dicom_files import text

LISTED = frozenset(Tag(tag[:2]) for tag in table.ALL_TAGS)
EMPTIED = frozenset(Tag(tag) for tag in (*table.Z_TAGS, *table.Z_D_TAGS, *table.X_Z_TAGS))
SHIFTED_DATES = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
KEPT_TIMES = ("StudyTime", "SeriesTime", "AcquisitionTime", "ContentTime")
NEW_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID")
KEPT_TEXT = ("Manufacturer", "ManufacturerModelName", "ConvolutionKernel", "FilterType", "RescaleType", "ImagedNucleus")
NUMBER_VRS = ("DS", "IS", "FL", "FD", "SL", "SS", "UL", "US")
# The patient's group holds weights and sizes, and groups 50xx and 60xx hold curves and overlays.
REMOVED_GROUPS = (0x0010, 0x0012, 0x0032, 0x0038, *range(0x5000, 0x6100))
IDENTIFIERS = ("PatientID", "OtherPatientIDs", "PatientBirthDate", "AccessionNumber")
METHODS = {
    "113100": "Basic Application Confidentiality Profile",
    "113105": "Clean Descriptors Option",
    "113107": "Retain Longitudinal Temporal Information Modified Dates Option",
}


def deidentified(headers: list[Dataset], pseudonym: str, pseudonyms: Pseudonyms) -> list[Dataset]:
    """Copies of one scan's `repaired` headers, for the patient known as `pseudonym`."""
    require_no_burned_in_text(headers)
    clean = _cleaner(_identifiers(headers[0]), pseudonym, pseudonyms)
    stamp = elements(
        PatientName=f"{pseudonym}^",
        PatientID=pseudonym,
        PatientIdentityRemoved="YES",
        DeidentificationMethod="ContourLoop, DICOM PS3.15 basic profile",
        DeidentificationMethodCodeSequence=[
            Dataset(elements(CodeValue=code, CodingSchemeDesignator="DCM", CodeMeaning=meaning))
            for code, meaning in METHODS.items()
        ],
        LongitudinalTemporalInformationModified="MODIFIED",
    )
    # Slices share most of their elements, so each is judged once.
    distinct = {id(element): element for header in headers for element in header.values()}
    results = {key: clean(element) for key, element in distinct.items()}
    kept = ({tag: results[id(element)] for tag, element in header.items()} for header in headers)
    return [Dataset({tag: new for tag, new in header.items() if new is not None} | stamp) for header in kept]


def require_no_burned_in_text(headers: list[Dataset]) -> None:
    if any(text(header, "BurnedInAnnotation") == "YES" for header in headers):
        raise InputError("Its header says that identifying text is burned into the image, which cannot be removed.")


def _identifiers(header: Dataset) -> frozenset[str]:
    names = (str(element.value) for element in header if element.VR == "PN")
    words = {word for name in names for word in re.findall(r"[^\W_]+", name) if len(word) > 2 or not word.isascii()}
    numbers = {value for keyword in IDENTIFIERS for value in text(header, keyword).split("\\") if len(value) > 2}
    return frozenset(word.casefold() for word in words | numbers)


def _cleaner(identifiers: frozenset[str], pseudonym: str, pseudonyms: Pseudonyms) -> Callable:
    @cache
    def is_harmless(value: str) -> bool:
        return not any(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", value.casefold()) for word in identifiers)

    def shifted(value: str) -> str:
        day = parse_date(value)
        return f"{day + pseudonyms.date_shift(pseudonym):%Y%m%d}" if day else ""

    rewrite: dict[str, Callable[[str], str]] = {
        **dict.fromkeys(SHIFTED_DATES, shifted),
        **dict.fromkeys(KEPT_TIMES, lambda value: value if re.fullmatch(r"\d{2,6}(\.\d{1,6})?", value) else ""),
        **dict.fromkeys(NEW_UIDS, pseudonyms.uid),
        "SOPClassUID": str,
        "SeriesDescription": lambda value: cleaned(value, identifiers),
    }

    def clean(element: DataElement) -> DataElement | None:
        tag, keyword = element.tag, element.keyword
        if keyword in rewrite:
            return DataElement(tag, element.VR, rewrite[keyword](str(element.value or "")))
        if tag in EMPTIED:
            return DataElement(tag, element.VR, None)
        if not keyword or tag in LISTED or tag.group in REMOVED_GROUPS:
            return None
        if element.VR in NUMBER_VRS or keyword in ("SpecificCharacterSet", "Modality") or element.is_empty:
            return element
        return element if (element.VR == "CS" or keyword in KEPT_TEXT) and is_harmless(str(element.value)) else None

    return clean


def parse_date(value: str) -> date | None:
    try:
        day = date.fromisoformat(value.replace(".", ""))
    except ValueError:
        return None
    return day if day.year >= 1900 else None
