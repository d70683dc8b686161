"""Deciding whose a scan is, in the same way at every import."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import ManyToOneRel, Q, QuerySet

from annotator.annotation.choosing_truth import lock_scan
from annotator.files import store_file
from annotator.imports.identities import known_people, person_in, pseudonym_in
from annotator.imports.links import Origin, origin_of, restate_patient
from annotator.imports.models import Link
from annotator.imports.sealing import pseudonyms
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.naming import unused_name
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Patient, Scan, Split
from annotator.scans.patients import patient_named, set_split
from annotator.scans.storing import free_name
from imaging.deidentify.people import Person, patient_key, spellings, words_in
from imaging.deidentify.pseudonyms import PSEUDONYM, PSEUDONYMOUS_NAME
from imaging.errors import InputError
from imaging.readers.case_table import CaseRow

SHARED_NUMBER = (
    "Its patient in the case table is an ID that several people in the project have. "
    "Give that person's pseudonym instead, or another name to all their scans."
)


def stated_patient(origin: Origin) -> str:
    """Whom the case table names. One that repeats the header's number leaves it to the header, which knows more."""
    repeats = origin.header and patient_key(origin.table_patient) == patient_key(Person.of(origin.header).number)
    return "" if repeats else origin.table_patient


def name_for(project: Project, file_name: str, checksum: str) -> str:
    """Of a scan that is not DICOM. File names recur by chance, so its pseudonym comes from its voxels."""
    hidden = project.hide_file_names and not PSEUDONYMOUS_NAME.fullmatch(file_name)
    return pseudonyms().patient(checksum) if hidden else file_name


@transaction.atomic
def patient_for(project: Project, origin: Origin, checksum: str, split: str, among: Sequence[Split]) -> Patient:
    """The patient of a new scan. `split` is the case table's; without it a new patient gets one from `among`."""
    lock_project(project)
    stated = stated_patient(origin)
    patient = _by_name(project, stated) if stated else None
    if patient is None and origin.header:
        patient = _by_header(project, origin, checksum, named_otherwise=bool(stated))
    hidden = not project.keep_identifiers if origin.header else project.hide_file_names
    if stated:
        wanted = pseudonyms().patient(stated) if hidden else stated
    elif origin.header:
        own = origin.pseudonym if hidden else Person.of(origin.header, checksum).identity
        wanted = unused_name(own, project.patients.all())
    else:
        wanted = free_name(project, name_for(project, origin.name, checksum))
    return patient_named(project, patient.name if patient else wanted, Split(split) if split else None, among)


def _called(project: Project, written: str) -> list[Patient]:
    """Those stored under a spelling of it, readable or not, the closest first."""
    hidden = pseudonyms()
    names = [name for each in spellings(written) for name in (each, hidden.patient(each))]
    return sorted(project.patients.filter(name__in=names), key=lambda patient: names.index(patient.name))


def _by_name(project: Project, stated: str) -> Patient | None:
    """The patient whom a case table means: one of that name, or else the one whose DICOM has it as its ID."""
    numbered = _dicom_links(project.scans.all()).filter(
        dicom_patient__in=list(map(pseudonyms().patient, spellings(stated)))
    )
    people = {link.scan.patient_id: pseudonym_in(link) for link in numbered}
    called = _called(project, stated)
    is_shared = len(set(people.values())) > 1 and not PSEUDONYM.fullmatch(stated)
    if is_shared and (not called or called[0].pk in people):
        raise InputError(SHARED_NUMBER)
    return (
        called[0] if called else project.patients.filter(pk=people.popitem()[0]).first() if len(people) == 1 else None
    )


def _by_header(project: Project, origin: Origin, checksum: str, *, named_otherwise: bool) -> Patient | None:
    """The table overrules the header, but a patient who first came without a table is still the same person."""
    person = Person.of(origin.header, checksum)
    known = known_people(project, origin.header, person)
    own = [link.scan.patient_id for link, _ in known if pseudonym_in(link) == origin.pseudonym]
    if not named_otherwise and (patient := project.patients.filter(pk__in=own).order_by("pk").first()):
        return patient
    exact = (person.identity, origin.pseudonym)
    for patient in [*_called(project, origin.pseudonym), *_called(project, person.identity)]:
        others = list(map(person_in, _dicom_links(patient.scans.all())))
        if patient.pk in own or not others or (patient.name in exact and not person.differences(others)):
            return patient
    return None


def _dicom_links(scans: QuerySet[Scan]) -> QuerySet[Link]:
    links = Link.objects.filter(scan__in=scans).exclude(dicom_patient="")
    return links.select_related("scan").defer("instance_uids", "scan__geometry")


@transaction.atomic
def keep_pseudonym(scan: Scan) -> None:
    """Whoever has a pseudonymous scan has a pseudonym, and none of their other scans is named after them."""
    patient = scan.patient
    lock_project(scan.project)
    patient.refresh_from_db()
    hidden = patient.scans.filter(name__regex=f"^{PSEUDONYM.pattern}")
    if not hidden.exists():
        return
    if not PSEUDONYM.match(patient.name):
        _rename(patient, unused_name(pseudonyms().patient(patient.name), scan.project.patients.all()))
    origins = [origin_of(link.origin) for link in _dicom_links(hidden)]
    written = [
        origin.header.get(key, "") for origin in origins for key in ("PatientID", "PatientName", "AccessionNumber")
    ]
    identifiers = list(filter(None, map(words_in, [*written, *(origin.table_patient for origin in origins)])))
    for pk, name, checksum in (
        patient.scans.exclude(pk__in=hidden).filter(headers_file="").values_list("pk", "name", "checksum")
    ):
        if any(set(words_in(name)).issuperset(words) for words in identifiers):
            Scan.objects.filter(Q(pk=pk) | Q(project__study__source=scan.project, checksum=checksum)).update(
                name=free_name(scan.project, pseudonyms().patient(checksum))
            )
    scan.refresh_from_db(fields=["name"])


def _rename(patient: Patient, name: str) -> None:
    # Deleting a patient finds their copies in simulated studies by name.
    Patient.objects.filter(project__study__source=patient.project_id, name=patient.name).update(name=name)
    patient.name = name
    patient.save(update_fields=["name"])


@transaction.atomic
def apply_case(scan: Scan, case: CaseRow, stated_patients: Mapping[int, str]) -> bool:
    """Bring a stored scan into line with its row of a case table. Returns whether anything changed.

    `stated_patients` is whom the table gives each stored scan to, by its number.
    """
    lock_project(scan.project)
    before = scan.patient.pk, scan.patient.name, scan.patient.split, scan.site, scan.diagnosis
    if case.patient:
        _give_to(scan, restate_patient(scan, case.patient), stated_patients)
        keep_pseudonym(scan)
    if case.split:
        set_split(scan.patient, Split(case.split))
    scan.site, scan.diagnosis = case.site or scan.site, case.diagnosis or scan.diagnosis
    scan.save(update_fields=["site", "diagnosis"])
    return before != (scan.patient.pk, scan.patient.name, scan.patient.split, scan.site, scan.diagnosis)


def _give_to(scan: Scan, origin: Origin, stated_patients: Mapping[int, str]) -> None:
    project, current, stated = scan.project, scan.patient, origin.table_patient
    by_header = not stated_patient(origin)
    wanted = (
        _by_header(project, origin, scan.checksum, named_otherwise=True) if by_header else _by_name(project, stated)
    )
    if wanted == current:
        return
    hidden = origin.pseudonym if by_header else pseudonyms().patient(stated)
    name = unused_name(hidden if PSEUDONYM.match(scan.name) else stated, project.patients.exclude(pk=current.pk))
    others = {stated_patients.get(pk) or stated for pk in current.scans.values_list("pk", flat=True)}
    if wanted is None and others == {stated}:
        _rename(current, name)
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
