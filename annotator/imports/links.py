"""The link table: who each pseudonymous scan really is. It is encrypted, and shown to administrators alone."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from django.db.models import Q

from annotator.imports.models import Link
from annotator.imports.sealing import pseudonyms, seal, unseal
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.deidentify.pseudonyms import PSEUDONYM
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers.evidence import Candidate
from imaging.readers.found import OtherSequence
from imaging.readers.own_exports import copy_uid

if TYPE_CHECKING:
    from pydicom import Dataset

# What a result needs in order to be filed with the original study.
LINKED = (
    "PatientID",
    "IssuerOfPatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "StudyDescription",
    "ReferringPhysicianName",
    "StudyInstanceUID",
    "SeriesInstanceUID",
    "FrameOfReferenceUID",
)
COLUMNS = {
    "patient_id": "PatientID",
    "patient_name": "PatientName",
    "birth_date": "PatientBirthDate",
    "accession_number": "AccessionNumber",
    "study_date": "StudyDate",
    "study_uid": "StudyInstanceUID",
    "series_uid": "SeriesInstanceUID",
}
HEADER = ["scan", "patient", *COLUMNS, "table_patient", "source", "issuer"]
# Series are fetched from a PACS into a scratch folder, which says nothing of them.
FETCHED = re.compile(r"/scratch/tmp\w{8}(/|$)")


@dataclass(frozen=True)
class Origin:
    """A scan as it came. `header` is by DICOM keyword, and `pictures` names the slices of a stack.

    `pseudonym` is that of the person in the header. Where it is empty, that is the link's `dicom_patient`.
    `others` have the `name`, `series_uid` and `grid` of each further sequence.
    """

    name: str = ""
    location: str = ""
    header: dict[str, str] = field(default_factory=dict)
    pictures: list[str] = field(default_factory=list)
    table_patient: str = ""
    pseudonym: str = ""
    others: list[dict[str, Any]] = field(default_factory=list)

    def candidate(self, shape: tuple[int, ...], *, stored_name: str = "", suggested: bool = True) -> Candidate:
        """Masks may refer to the scan's own UIDs, or to those under which it was exported."""

        def both(uid: str | None) -> tuple[str, ...]:
            return (uid, pseudonyms().uid(uid), copy_uid(uid)) if uid else ()

        others = [OtherSequence(x["name"], x["series_uid"], Grid.from_json(x["grid"])) for x in self.others]
        ids = (self.header.get(keyword, "") for keyword in ("AccessionNumber", "StudyInstanceUID", "PatientID"))
        return Candidate(
            names=tuple(filter(None, (stored_name, self.name))),
            location=PurePosixPath(self.location or stored_name),
            shape=shape,
            ids=tuple(filter(None, ids)),
            series_uids=both(self.header.get("SeriesInstanceUID"))
            + tuple(uid for x in others for uid in both(x.series_uid)),
            frame_uids=both(self.header.get("FrameOfReferenceUID")),
            pictures=tuple(self.pictures),
            suggested=suggested,
            stored=bool(stored_name),
            others=tuple(others),
        )


def record_link(scan: Scan, origin: Origin, instance_uids: list[str], dicom_patient: str) -> None:
    sealed = {"origin": seal(asdict(origin)), "instance_uids": seal(instance_uids), "dicom_patient": dicom_patient}
    Link.objects.get_or_create(scan=scan, defaults=sealed)


def restate_patient(scan: Scan, table_patient: str) -> Origin:
    """Record whom a later case table gives the scan to."""
    link = Link.objects.filter(scan=scan).first()
    origin = replace(origin_of(link.origin if link else None), table_patient=table_patient)
    Link.objects.filter(scan=scan).update(origin=seal(asdict(origin)))
    return replace(origin, pseudonym=origin.pseudonym or link.dicom_patient) if link else origin


def origin_of(sealed: bytes | memoryview | None) -> Origin:
    return Origin(**unseal(sealed)) if sealed else Origin()


def stored_candidates(project: Project) -> dict[Candidate, int]:
    """The project's scans as masks and case tables might name them, with their numbers."""
    rows = project.scans.values_list("pk", "name", "geometry__shape", "link__origin")
    return {origin_of(sealed).candidate(tuple(shape), stored_name=name): pk for pk, name, shape, sealed in rows}


def link_rows(project: Project) -> Iterator[dict[str, str]]:
    hidden = Q(scan__name__regex=f"^{PSEUDONYM.pattern}") | Q(scan__patient__name__regex=f"^{PSEUDONYM.pattern}")
    links = Link.objects.filter(hidden | ~Q(dicom_patient=""), scan__project=project).order_by("scan")
    for scan, patient, sealed in links.values_list("scan__name", "scan__patient__name", "origin"):
        origin = origin_of(sealed)
        identifiers = {column: origin.header.get(keyword, "") for column, keyword in COLUMNS.items()}
        source = "PACS" if FETCHED.search(origin.location) else origin.location
        rest = {"table_patient": origin.table_patient, "source": source}
        yield (
            {"scan": scan, "patient": patient}
            | identifiers
            | rest
            | {"issuer": origin.header.get("IssuerOfPatientID", "")}
        )


def reidentified_headers(scan: Scan) -> "list[Dataset]":
    """The scan's headers, in acquired order, with its real patient, study and UIDs. Only for its own PACS."""
    from pydicom import Dataset

    from imaging.deidentify.repair import elements
    from imaging.header_files import read_headers

    link = Link.objects.filter(scan=scan).first()
    if link is None or not scan.headers_file:
        raise InputError(f"{scan.name} did not come from DICOM, so it has no study to be sent back to.")
    original = elements(**origin_of(link.origin).header)
    headers = []
    for stored, uid in zip(read_headers(scan.headers_path()), unseal(link.instance_uids), strict=True):
        # Group 0012 says that the patient's identity was removed.
        kept = {element.tag: element for element in stored if element.tag.group != 0x0012}
        headers.append(Dataset(kept | original | elements(SOPInstanceUID=uid)))
        headers[-1].pop("LongitudinalTemporalInformationModified", None)
    return headers
