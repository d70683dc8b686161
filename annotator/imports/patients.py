"""Deciding whose a scan is, in the same way at every import."""

import re
import shutil
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import ManyToOneRel, QuerySet

from annotator.annotation.choosing_truth import lock_scan
from annotator.files import store_file
from annotator.imports.links import Origin
from annotator.imports.models import Link
from annotator.imports.sealing import pseudonyms
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Patient, Scan, Split
from annotator.scans.patients import patient_named, set_split
from annotator.scans.storing import free_name
from imaging.errors import InputError
from imaging.readers.case_table import CaseRow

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
def patient_for(project: Project, name: str, case: CaseRow | None, identity: str) -> Patient:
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
def apply_case(scan: Scan, case: CaseRow, stated_patients: Mapping[int, str]) -> bool:
    """Bring a stored scan into line with its row of a case table. Returns whether anything changed.

    `stated_patients` is whom the table gives each stored scan to, by its number.
    """
    lock_project(scan.project)
    before = scan.patient.pk, scan.patient.name, scan.patient.split, scan.site, scan.diagnosis
    if case.patient:
        _give_to(scan, case.patient, stated_patients)
    if case.split:
        set_split(scan.patient, Split(case.split))
    scan.site, scan.diagnosis = case.site or scan.site, case.diagnosis or scan.diagnosis
    scan.save(update_fields=["site", "diagnosis"])
    return before != (scan.patient.pk, scan.patient.name, scan.patient.split, scan.site, scan.diagnosis)


def _give_to(scan: Scan, stated: str, stated_patients: Mapping[int, str]) -> None:
    wanted, current = _by_name(scan.project, stated), scan.patient
    if wanted == current:
        return
    is_dicom = Link.objects.filter(scan=scan).exclude(dicom_patient="").exists()
    name = pseudonyms().patient(stated) if is_dicom and not scan.project.keep_identifiers else stated
    others = {stated_patients.get(pk) or stated for pk in current.scans.values_list("pk", flat=True)}
    if wanted is None and others == {stated}:
        # Deleting a patient finds their copies in simulated studies by name.
        Patient.objects.filter(project__study__source=scan.project, name=current.name).update(name=name)
        current.name = name
        current.save(update_fields=["name"])
    elif current.split_fixed:
        raise InputError(f"An iteration has used {scan.name}, so the table cannot give it to another patient.")
    else:
        _move(scan, wanted or patient_named(scan.project, name, Split(current.split)))


def _move(scan: Scan, patient: Patient) -> None:
    """Deleting a patient erases their folder, exports and reports, so those go with the scan."""

    def moved(name: str) -> str:
        with default_storage.open(name) as file:
            copy = store_file(patient.folder, "".join(PurePosixPath(name).suffixes), partial(shutil.copyfileobj, file))
        transaction.on_commit(partial(default_storage.delete, name))
        return copy

    lock_scan(scan)
    if Scan.objects.filter(project__study__source=scan.project, checksum=scan.checksum).exists():
        raise InputError(f"A simulated study has used {scan.name}, so the table cannot give it to another patient.")
    former, scan.patient = scan.patient, patient
    scan.voxels_file, scan.headers_file = moved(scan.voxels_file), scan.headers_file and moved(scan.headers_file)
    scan.save(update_fields=["patient", "voxels_file", "headers_file"])
    for rows in _rows_with_files(scan):
        for pk, file in list(rows.values_list("pk", "file")):
            rows.filter(pk=pk).update(file=moved(file))
    patient.exports.add(*former.exports.all())
    patient.reports.add(*former.reports.all())
    if not former.scans.exists():
        former.delete()
    enqueue_once(PROPOSE, scan.project)


def _rows_with_files(scan: Scan) -> Iterator[QuerySet]:
    """Its proposals, features and whatever else other apps keep in its patient's folder."""
    for relation in Scan._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel) and hasattr(relation.field.model, "file"):
            yield QuerySet(relation.field.model).filter(**{relation.field.name: scan})
