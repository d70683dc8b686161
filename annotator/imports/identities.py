"""The pseudonym of a DICOM patient, which stays theirs in every import and project of the installation."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from django.db.models import Q

from annotator.imports.links import origin_of
from annotator.imports.models import Link
from annotator.imports.sealing import pseudonyms
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.deidentify.people import Person, spellings
from imaging.deidentify.pseudonyms import PSEUDONYM
from imaging.errors import InputError
from imaging.readers.case_table import CaseRow

AMBIGUOUS = (
    "Its header fits several people who share one patient ID, and lacks the issuer, birth date or name that tells them "
    "apart. Say whose it is in the patient column of a case table."
)


def known_people(project: Project, header: Mapping[str, str], person: Person) -> list[tuple[Link, Person]]:
    """The installation's scans that share the person's identity, whoever they are of."""
    hidden = pseudonyms()
    written = [*spellings(person.identity), *(spellings(header["PatientName"][:200]) if person.name else ())]
    near = Q(dicom_patient__in=list(map(hidden.patient, written)))
    if person.name and not person.number:
        near |= Q(scan__project=project) & ~Q(dicom_patient="")
    links = Link.objects.filter(near).select_related("scan").defer("instance_uids", "scan__geometry").order_by("pk")
    return [(link, other) for link in links if person.shares_identity(other := person_in(link))]


def person_in(link: Link) -> Person:
    return Person.of(origin_of(link.origin).header, link.scan.checksum)


def pseudonym_in(link: Link) -> str:
    return origin_of(link.origin).pseudonym or link.dicom_patient


def pseudonym_for(project: Project, header: Mapping[str, str], person: Person, *, must_be_sure: bool) -> str:
    """The first person to come with a number has the number's pseudonym. Others get one from all that they give."""
    of_number = pseudonyms().patient(person.identity)
    known = [] if PSEUDONYM.fullmatch(person.identity) else known_people(project, header, person)
    here = [(link, other) for link, other in known if link.scan.project_id == project.pk]
    fitting = _fitting(person, here)
    if len(fitting) > 1:
        study = header.get("StudyInstanceUID")
        studied = {
            pseudonym_in(link) for link, _ in here if origin_of(link.origin).header.get("StudyInstanceUID") == study
        }
        fitting = [each for each in fitting if study and each in studied]
        if len(fitting) != 1 and must_be_sure:
            raise InputError(AMBIGUOUS)
    elif not fitting:
        fitting = _fitting(person, known)[:1]
    if len(fitting) == 1:
        return fitting[0]
    if all(link.dicom_patient != of_number for link, _ in known):
        return of_number
    return pseudonyms().patient("\0".join([person.identity, person.issuer, person.birth_date, *person.name]))


def _fitting(person: Person, known: Iterable[tuple[Link, Person]]) -> list[str]:
    by_pseudonym = defaultdict(list)
    for link, other in known:
        by_pseudonym[pseudonym_in(link)].append(other)
    return [pseudonym for pseudonym, others in by_pseudonym.items() if not person.differences(others)]


def namesake_notes(scan: Scan) -> list[str]:
    """Tells of another patient with this scan's number. If they are one person after all, they need one split."""
    link = Link.objects.filter(scan=scan).exclude(dicom_patient="").first()
    if link is None:
        return []
    person = person_in(link)
    known = known_people(scan.project, origin_of(link.origin).header, person)
    elsewhere = [(each.scan, other) for each, other in known if each.scan.patient_id != scan.patient_id]
    differences = person.differences([other for each, other in elsewhere if each.project_id == scan.project_id])
    note = (
        f"Another patient has the same ID but differs in: {', '.join(differences)}. They are kept apart. "
        "If they are one person, give both the same new name in a case table's patient column."
    )
    return [note] if differences else []


def require_one_split(rows: Iterable[tuple[Mapping[str, str], CaseRow | None]]) -> None:
    """For rows of a case table that name no patient, and so leave it to the header that comes with each."""
    deciding: dict[str, list[tuple[Person, CaseRow]]] = defaultdict(list)
    for header, case in rows:
        person = Person.of(header)
        if not (case and case.split and person.identity) or case.patient:
            continue
        for other, first in deciding[person.identity]:
            if first.split != case.split and not person.differences([other]):
                raise InputError(
                    f"Lines {first.line} and {case.line} of the case table give different splits to scans whose "
                    "headers name one patient. If they are different people, add a `patient` column."
                )
        deciding[person.identity].append((person, case))
