"""Working out what some files hold and what belongs with what, before anything is stored."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from annotator.imports.attaching import attach_masks
from annotator.imports.identities import require_one_split
from annotator.imports.inventory import Inventory
from annotator.imports.links import Origin, stored_candidates
from annotator.projects.models import Project
from annotator.scans.sequence_choices import choice_for
from annotator.scans.sequences import misfit
from imaging.errors import InputError
from imaging.progress import Progress, part_of
from imaging.readers.case_table import CaseTable, read_case_table
from imaging.readers.data_sets import DataSet
from imaging.readers.evidence import Candidate
from imaging.readers.found import Format, Found, FoundScan, PictureOptions, SourceFile
from imaging.readers.names import stem
from imaging.readers.search import Search
from imaging.readers.sequence_names import SequenceChoice, modality_named
from imaging.readers.series_choice import suggested
from imaging.volume import ONE_CT, Modality, SequenceKind


@dataclass(frozen=True)
class Sources:
    """`masks` pairs a layer with where its masks are. Masks and tables met among `scans` count if `take_all`.

    `pairs` holds the scan that the user chose for a mask or a folder of them, by its name or key, or "none".
    """

    scans: Sequence[SourceFile]
    masks: Sequence[tuple[str, SourceFile]] = ()
    cases: SourceFile | None = None
    pictures: PictureOptions = field(default_factory=PictureOptions)
    take_all: bool = False
    pairs: Mapping[str, str] = field(default_factory=dict)
    sequences: SequenceChoice = field(default_factory=SequenceChoice)
    data_set: DataSet | None = None


def scan_id(scan: FoundScan) -> str:
    """Names a found scan, in the same way when the same files are searched again."""
    return hashlib.sha256(f"{scan.name} {scan.location} {scan.grid.shape}".encode()).hexdigest()[:16]


def origin_of_found(scan: FoundScan) -> Origin:
    header = {}
    if series := scan.series:
        header = {
            "PatientID": series.patient_id,
            "PatientName": series.patient_name,
            "IssuerOfPatientID": series.issuer,
            "PatientBirthDate": series.birth_date,
            "AccessionNumber": series.accession_number,
            "StudyInstanceUID": series.study_uid,
            "SeriesInstanceUID": series.series_uid,
            "FrameOfReferenceUID": series.frame_of_reference_uid,
        }
    pictures = [stem(file.shown) for file in scan.files] if scan.format is Format.PICTURES else []
    others = [{"name": x.name, "series_uid": x.series_uid, "grid": x.grid.to_json()} for x in scan.others]
    return Origin(scan.name, str(scan.location), header, pictures[: scan.grid.shape[0]], others=others)


def take_inventory(sources: Sources, project: Project | None, scratch: Path, progress: Progress) -> Inventory:
    table = read_case_table(sources.cases.path) if sources.cases else None
    sequences = choice_for(project, sources.sequences)

    def search(files: Sequence[SourceFile], *, are_masks: bool = False) -> Found:
        def report(done: int, total: int) -> None:
            progress(0.6 * done / total, f"Looking at file {done:,} of {total:,}")

        return Search(scratch, sources.pictures, report, sequences, sources.data_set).run(files, are_masks=are_masks)

    progress(0, "Looking for files")
    found = search(sources.scans)
    asked = [
        (layer, source, search([source], are_masks=not _holds_scans(source, sources, found)))
        for layer, source in sources.masks
    ]
    _set_aside(found, [masks for _, _, masks in asked], sources)
    if project and project.scans.exists():
        _leave_out_misfits(found, project)
    chosen = suggested(found.scans, for_lungs=_is_for_lungs(project))
    new = {origin_of_found(s).candidate(s.grid.shape, suggested=s in chosen): s for s in found.scans}
    result = Inventory(found, new, table=table, table_file=sources.cases, said=sources.sequences)
    result.legend = sources.data_set.legend if sources.data_set else {}
    if table:
        _require_one_split_per_patient(table, new)
    if sources.take_all:
        _take_table(result)
    if project and (asked or found.masks or result.table):
        result.stored = stored_candidates(project)
    stored = {scan.location for scan in result.stored}
    for _, source, masks in asked:
        # A folder that the scans came from may be given again for its masks.
        masks.masks = [mask for mask in masks.masks if mask.location not in stored or mask.location == source.shown]
    attach_masks(result, asked, sources.pairs, project, part_of(progress, 0.6, 1))
    return result


def _leave_out_misfits(found: Found, project: Project) -> None:
    """What the headers say is enough to tell, before anything is imported. In a study that fits, it is no failure."""
    wanted, reasons = project.sequence_kinds or [ONE_CT], {}
    for scan in found.scans:
        modality = scan.modality or Modality.CT
        given = [SequenceKind(name, modality_named(name) or modality) for name in scan.sequences or [str(modality)]]
        if len(given) != len(wanted) or modality is not wanted[0].modality:
            reasons[scan] = misfit(given, wanted)
    found.scans = [scan for scan in found.scans if scan not in reasons]
    studies = {scan.series.study_uid for scan in found.scans if scan.series}
    for scan, reason in reasons.items():
        found.skip(scan.files, reason, failed=not (scan.series and scan.series.study_uid in studies))


def _is_for_lungs(project: Project | None) -> bool:
    return project is None or any(layer.recipe.first_proposer for layer in project.layers)


def _holds_scans(masks: SourceFile, sources: Sources, found: Found) -> bool:
    """Whether a folder or archive given for its masks has the scans too, so that only values tell the two apart."""

    def any_within(locations: list[PurePosixPath]) -> bool:
        return any(masks.shown in location.parents for location in locations)

    given_for_both = any(scan.shown.is_relative_to(masks.shown) for scan in sources.scans)
    holds_masks = any_within([mask.location for mask in found.masks])
    return any_within([scan.files[0].shown for scan in found.scans]) and (given_for_both or holds_masks)


def _set_aside(found: Found, asked: list[Found], sources: Sources) -> None:
    """Masks given by layer may also lie among the scans, where they must not be counted again."""
    taken = {mask.location for masks in asked for mask in masks.masks}
    found.scans = [scan for scan in found.scans if not all(file.shown in taken for file in scan.files)]
    found.masks = [mask for mask in found.masks if mask.location not in taken]
    found.skipped = list(dict.fromkeys(found.skipped + [skipped for masks in asked for skipped in masks.skipped]))
    if not sources.take_all:
        found.skip([mask.files[0] for mask in found.masks], "A mask; to import it, give --masks LAYER=PATH.")
        tables = [table for table in found.tables if table != sources.cases]
        found.skip(tables, "A table; to use it as the case table, give --cases.")
        found.masks = []


def _take_table(result: Inventory) -> None:
    """Of several, the one added last counts, so that a corrected table replaces a faulty one."""
    for file in reversed(result.found.tables):
        if result.table:
            result.found.skip([file], "Only one case table is used at a time.")
            continue
        try:
            table = read_case_table(file.path)
            _require_one_split_per_patient(table, result.new)
            result.table, result.table_file = table, file
        except InputError as error:
            result.found.skip([file], str(error), failed=True)


def _require_one_split_per_patient(table: CaseTable, new: dict[Candidate, FoundScan]) -> None:
    require_one_split((origin_of_found(scan).header, table.case_of(each.case_names)) for each, scan in new.items())
