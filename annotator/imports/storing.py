"""Storing one scan that has been read, with its headers, its link and its masks."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import proposal_mask, store_proposal
from annotator.annotation.truth import truths
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.files import delete_folder, store_file
from annotator.imports.identities import pseudonym_for, pseudonym_in
from annotator.imports.links import LINKED, Origin, record_link
from annotator.imports.models import Link
from annotator.imports.patients import keep_pseudonym, name_for, patient_for, stated_patient
from annotator.imports.replacing import EARLIER_IMPORT, IncomingMasks, compare_with_confirmed, record_sources
from annotator.imports.report import REPAIRED
from annotator.imports.sealing import pseudonyms
from annotator.imports.taking_inventory import origin_of_found
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.locks import one_at_a_time
from annotator.projects.models import Project
from annotator.scans.damage import record_damage
from annotator.scans.models import Patient, Scan, Split
from annotator.scans.storing import checksum_in, repair_voxels, replace_file, store_scan
from imaging.deidentify.people import Person
from imaging.layers import Layer
from imaging.layout import Layout
from imaging.masks import IGNORE, Mask
from imaging.readers.case_table import CaseRow
from imaging.readers.failures import as_input_error
from imaging.readers.found import FoundScan, ScanData
from imaging.readers.names import patient_in_name


def store_found(
    project: Project, found: FoundScan, data: ScanData, case: CaseRow | None, splits: Sequence[Split]
) -> tuple[Scan, bool]:
    """The stored scan, and whether it is new to the project."""
    checksum = checksum_in(project, data.volume)
    # Whose a scan is follows from the scans and links of all projects, so none may be half stored meanwhile.
    with one_at_a_time("patients"):
        return _store_with_patient(project, found, data, checksum, case, splits)


def _store_with_patient(
    project: Project, found: FoundScan, data: ScanData, checksum: str, case: CaseRow | None, splits: Sequence[Split]
) -> tuple[Scan, bool]:
    origin, instance_uids = _origin(found, data, case)
    scan = project.scans.filter(checksum=checksum).first()
    is_new, person = scan is None, Person.of(origin.header, checksum)
    if data.headers:
        must_be_sure = is_new and not stated_patient(origin)
        origin = replace(origin, pseudonym=pseudonym_for(project, origin.header, person, must_be_sure=must_be_sure))
    if scan is None:
        patient = patient_for(project, origin, checksum, case.split if case else "", splits)
        try:
            scan = _store(patient, found, data, checksum, case, origin.pseudonym)
        finally:
            if not patient.scans.exists():
                delete_folder(patient.folder)
                patient.delete()
    record_link(scan, origin, instance_uids, origin.pseudonym and pseudonyms().patient(person.identity))
    keep_pseudonym(scan)
    return scan, is_new


def repair_found(scan: Scan, data: ScanData) -> list[str]:
    """Store anew what is damaged of a scan that the project has already. Returns what to tell the user."""
    if not record_damage(scan):
        return []
    repair_voxels(scan, data.volume)
    if record_damage(scan) and data.headers and Layout.between(scan.grid, data.volume.grid) == scan.to_acquired:
        link = Link.objects.filter(scan=scan).first()
        pseudonym = (link and pseudonym_in(link)) or scan.patient.name
        replace_file(scan, "headers_file", _dicom_details(scan.patient, data, scan.checksum, pseudonym)["headers_file"])
    enqueue_once(PROPOSE, scan.project)
    audit(Action.CHANGED, "Stored the damaged scan anew, from its imported files", scan=scan)
    return [str(record_damage(scan) or REPAIRED)]


def _origin(found: FoundScan, data: ScanData, case: CaseRow | None) -> tuple[Origin, list[str]]:
    origin = replace(origin_of_found(found), table_patient=(case and case.patient) or patient_in_name(found))
    if not data.headers:
        return origin, []
    from imaging.readers.dicom_files import text

    header = {keyword: text(data.headers[0], keyword) for keyword in LINKED}
    return replace(origin, header=header), [text(each, "SOPInstanceUID") for each in data.headers]


def _store(
    patient: Patient, found: FoundScan, data: ScanData, checksum: str, case: CaseRow | None, pseudonym: str
) -> Scan:
    name = name_for(patient.project, found.name, checksum)
    details: dict[str, Any] = {"name": found.name if data.headers else name, "is_xray": found.is_xray}
    if case:
        details |= {"site": case.site, "diagnosis": case.diagnosis}
    if data.headers:
        details |= _dicom_details(patient, data, checksum, pseudonym)
    return store_scan(data.volume, patient=patient, checksum=checksum, measured=found.measured, **details)


def _dicom_details(patient: Patient, data: ScanData, checksum: str, pseudonym: str) -> dict[str, Any]:
    """The pseudonym comes from the header alone, so that it is the same with a case table and without."""
    from imaging.deidentify.profile import deidentified, parse_date, require_no_burned_in_text
    from imaging.deidentify.repair import repaired
    from imaging.header_files import pack_headers
    from imaging.readers.dicom_files import text

    hidden = not patient.project.keep_identifiers
    with as_input_error():
        if hidden:
            require_no_burned_in_text(data.other_headers)
        headers = repaired(data.headers, checksum)
        headers = deidentified(headers, pseudonym, pseudonyms()) if hidden else headers
        packed = pack_headers(headers)
    return ({"name": pseudonym} if hidden else {}) | {
        "description": text(headers[0], "SeriesDescription")[:200],
        "kernel": text(headers[0], "ConvolutionKernel")[:64],
        "study_date": parse_date(text(headers[0], "StudyDate")),
        "headers_file": store_file(patient.folder, ".headers.gz", lambda file: file.write(packed)),
    }


def store_proposals(scan: Scan, masks: Mapping[str, Mask]) -> tuple[list[str], list[str]]:
    """The layers that changed, and what to tell the user."""
    changed = [name for name, mask in masks.items() if _propose(scan, scan.project.layer(name), mask)]
    hidden = [name for name in masks if scan.project.layer(name) not in scan.ai_layers]
    return changed, [f"It is drawn unaided, so readers will not see the proposed {name}." for name in hidden]


def store_masks(
    scan: Scan, incoming: IncomingMasks, approved: Set[tuple[int, int]], complete: Mapping[str, bool]
) -> tuple[list[str], list[str], dict[str, str]]:
    """Like `store_proposals`, for confirmed masks; and by layer, whose work they replaced if its key is `approved`."""
    replacements, same = compare_with_confirmed(scan, incoming)
    replaced = [each for each in replacements if each.key in approved or each.update]
    kept = [each for each in replacements if each not in replaced]
    untouched = {*same, *(each.layer for each in kept)}
    masks = {name: mask for name, mask in incoming.masks.items() if name not in untouched}
    before = _imported_layers(scan)
    if masks:
        claim = any(each.reader != EARLIER_IMPORT for each in replaced)
        store_confirmed(scan, masks, source=Reading.Source.IMPORTED, note="Imported", claim=claim, complete=complete)
        record_sources(scan, incoming, masks)
    after = _imported_layers(scan)
    changed = [name for name in masks if after.get(name) != before.get(name)]
    notes = [f"The layer {each.layer} stays as {each.reader} confirmed it." for each in kept]
    whose = {each.layer: each.reader for each in replaced}
    for each in replaced:
        if each.reader == EARLIER_IMPORT:
            continue
        if truths(scan.project).filter(scan=scan, layer=each.layer_id, reading__source=Reading.Source.IMPORTED):
            notes.append(f"The layer {each.layer} replaces what {each.reader} confirmed, whose reading is kept.")
        else:
            del whose[each.layer]
            notes.append(
                f"The layer {each.layer} stays as {each.reader} confirmed it, since the mask leaves slices out."
            )
    was_read = scan.readings.filter(source=Reading.Source.PERSON).exclude(edited_at=None).exists()
    if changed and was_read and not notes:
        notes.append("A reader had already worked on it; that reading is kept beside the imported one.")
    return changed, notes, whose


def _imported_layers(scan: Scan) -> dict[str, tuple[int, bool]]:
    parts = scan.reading_layers.filter(reading__source=Reading.Source.IMPORTED).select_related("layer")
    return {part.layer.name: (part.revision, part.is_truth) for part in parts}


def _propose(scan: Scan, layer: Layer, mask: Mask) -> bool:
    mask = np.where(mask == IGNORE, np.uint8(0), mask)
    current = scan.proposals.filter(layer=layer.id, current=True, source=Proposal.Source.IMPORTED).first()
    if current and np.array_equal(proposal_mask(scan, current), mask):
        return False
    store_proposal(scan, layer, mask, source=Proposal.Source.IMPORTED)
    return True
