"""Deciding whose a scan is, in the same way at every import."""

import re

from django.db import transaction

from annotator.imports.links import Origin
from annotator.imports.models import Link
from annotator.imports.sealing import pseudonyms
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Patient, Scan, Split
from annotator.scans.patients import patient_named, set_split
from annotator.scans.storing import free_name
from imaging.errors import InputError
from imaging.readers.case_table import Case

# What anonymisers put in place of every patient's number or name. Taken at face value, it makes everyone one patient.
PLACEHOLDER = re.compile(
    r"([\W_0x]|anon[a-z]*|unknown|none|null|n/?a|no ?(id|name)|patient|id|removed)*", re.IGNORECASE
)


def dicom_identity(origin: Origin, checksum: str) -> str:
    """The most lasting thing that a header says of its patient."""
    named = (origin.header.get(keyword, "")[:200] for keyword in ("PatientID", "PatientName"))
    fallback = origin.header.get("StudyInstanceUID") or checksum
    return next((value for value in named if not PLACEHOLDER.fullmatch(value[:24])), fallback)


@transaction.atomic
def patient_for(project: Project, name: str, case: Case | None, identity: str) -> Patient:
    """The patient of a new scan called `name`. `identity` is its `dicom_identity`, or empty if it is not DICOM."""
    lock_project(project)
    stated = case.patient if case else ""
    patient = _by_name(project, stated) if stated else None
    if patient is None and identity:
        same = project.patients.filter(scans__link__dicom_patient=pseudonyms().patient(identity))
        # The table overrules the header, but a patient who first came without a table is still the same person.
        unstated = _by_name(project, identity)
        patient = unstated if stated else same.first() or unstated
    wanted = stated or identity or free_name(project, name)
    hidden = identity and not project.keep_identifiers
    patient_name = patient.name if patient else pseudonyms().patient(wanted) if hidden else wanted
    return patient_named(project, patient_name, Split(case.split) if case and case.split else None)


def _by_name(project: Project, name: str) -> Patient | None:
    return project.patients.filter(name__in=[name, pseudonyms().patient(name)]).first()


@transaction.atomic
def apply_case(scan: Scan, case: Case) -> bool:
    """Bring a stored scan into line with its row of a case table. Returns whether anything changed."""
    lock_project(scan.project)
    before = scan.patient.pk, scan.patient.name, scan.patient.split, scan.site, scan.diagnosis
    if case.patient:
        _give_to(scan, case.patient)
    if case.split:
        set_split(scan.patient, Split(case.split))
    scan.site, scan.diagnosis = case.site or scan.site, case.diagnosis or scan.diagnosis
    scan.save(update_fields=["site", "diagnosis"])
    return before != (scan.patient.pk, scan.patient.name, scan.patient.split, scan.site, scan.diagnosis)


def _give_to(scan: Scan, stated: str) -> None:
    wanted, current = _by_name(scan.project, stated), scan.patient
    if wanted == current:
        return
    is_dicom = Link.objects.filter(scan=scan).exclude(dicom_patient="").exists()
    name = pseudonyms().patient(stated) if is_dicom and not scan.project.keep_identifiers else stated
    if wanted is None and current.scans.count() == 1:
        # A DICOM scan's pseudonym is in its headers and in earlier exports, so that stays.
        if not is_dicom:
            current.name = name
            current.save(update_fields=["name"])
        return
    raise InputError(
        f"The table gives {scan.name} to another patient than it was imported with. Its other values were not applied; "
        f"delete patient {current.name} and import the scan again with the table."
    )
