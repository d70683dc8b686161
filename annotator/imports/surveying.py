"""Working out what some files hold and what belongs with what, before anything is stored."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from annotator.imports.links import Origin, stored_candidates
from annotator.imports.patients import dicom_identity
from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers import matching
from imaging.readers.case_table import Case, CaseTable, read_case_table
from imaging.readers.found import Format, Found, FoundMask, FoundScan, PictureOptions, PlacedMask, SourceFile
from imaging.readers.label_mapping import MaskGroup
from imaging.readers.matching import Candidate, Match, Matcher
from imaging.readers.names import stem
from imaging.readers.search import Search
from imaging.readers.series_choice import suggested

Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Sources:
    """`masks` pairs a layer with where its masks are. Masks and tables met among `scans` count if `take_all`."""

    scans: Sequence[SourceFile]
    masks: Sequence[tuple[str, SourceFile]] = ()
    cases: SourceFile | None = None
    pictures: PictureOptions = field(default_factory=PictureOptions)
    take_all: bool = False


@dataclass(frozen=True)
class Attachment:
    """A mask file and where it goes: on the whole scan, or on the slice at `index`."""

    mask: FoundMask
    group: str
    index: int | None

    def read(self, grid: Grid) -> PlacedMask:
        if self.index is None:
            return self.mask.read(grid)
        placed = self.mask.read(replace(grid, shape=(1, *grid.shape[1:]), origins=grid.origins[[self.index]]))
        before = np.int32(self.index * grid.shape[1] * grid.shape[2])
        return replace(placed, segments=[replace(part, voxels=part.voxels + before) for part in placed.segments])


@dataclass
class Survey:
    """`new` are the scans found and `stored` the project's own. Files left out are in `found.skipped`."""

    found: Found
    new: dict[Candidate, FoundScan]
    stored: dict[Candidate, int] = field(default_factory=dict)
    attachments: dict[Candidate, list[Attachment]] = field(default_factory=lambda: defaultdict(list))
    groups: dict[str, MaskGroup] = field(default_factory=dict)
    table: CaseTable | None = None
    table_file: SourceFile | None = None
    # Masks that the user asked for by layer, and that cannot be used.
    refused_masks: list[str] = field(default_factory=list)


def scan_id(scan: FoundScan) -> str:
    """Names a found scan, in the same way when the same files are searched again."""
    return hashlib.sha256(f"{scan.name} {scan.location} {scan.grid.shape}".encode()).hexdigest()[:16]


def origin_of_found(scan: FoundScan) -> Origin:
    header = {}
    if series := scan.series:
        header = {
            "PatientID": series.patient_id,
            "PatientName": series.patient_name,
            "AccessionNumber": series.accession_number,
            "StudyInstanceUID": series.study_uid,
            "SeriesInstanceUID": series.series_uid,
            "FrameOfReferenceUID": series.frame_of_reference_uid,
        }
    pictures = [stem(file.shown) for file in scan.files] if scan.format is Format.PICTURES else []
    return Origin(scan.name, str(scan.location), header, pictures)


def survey(sources: Sources, project: Project | None, scratch: Path, progress: Progress) -> Survey:
    table = read_case_table(sources.cases.path) if sources.cases else None

    def search(files: Sequence[SourceFile], *, are_masks: bool = False) -> Found:
        def report(done: int, total: int) -> None:
            progress(0.6 * done / total, f"Looking at file {done:,} of {total:,}")

        return Search(scratch, sources.pictures, report).run(files, are_masks=are_masks)

    progress(0, "Looking for files")
    found = search(sources.scans)
    asked = []
    for layer, source in sources.masks:
        holds_scans = source.path.is_dir() and any(scan.path.is_relative_to(source.path) for scan in sources.scans)
        asked.append((layer, source, search([source], are_masks=not holds_scans)))
    _set_aside(found, [masks for _, _, masks in asked], sources)
    chosen = suggested(found.scans)
    new = {origin_of_found(s).candidate(s.grid.shape, suggested=s in chosen): s for s in found.scans}
    result = Survey(found, new, table=table, table_file=sources.cases)
    if table:
        _require_one_split_per_patient(table, new)
    if sources.take_all:
        _take_table(result)
    if project and (asked or found.masks or result.table):
        result.stored = stored_candidates(project)
    _attach_all(result, asked, project, progress)
    return result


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


def _take_table(result: Survey) -> None:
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
    """For rows that name no patient, and so leave it to the DICOM header."""
    deciding: dict[str, Case] = {}
    for each, scan in new.items():
        case = table.case_of(each.case_names)
        if case and case.split and not case.patient and (identity := dicom_identity(origin_of_found(scan), "")):
            first = deciding.setdefault(identity, case)
            if first.split != case.split:
                raise InputError(
                    f"Lines {first.line} and {case.line} of the case table give different splits to scans whose "
                    "headers name one patient. If they are different people, add a `patient` column."
                )


def _attach_all(
    result: Survey, asked: list[tuple[str, SourceFile, Found]], project: Project | None, progress: Progress
) -> None:
    matchers = Matcher(result.new), Matcher(result.stored)
    pending = [("", mask, match) for mask, match in _matched(result.found.masks, result, matchers)]
    for layer, source, found in asked:
        matched = _matched(found.masks, result, matchers, named_by_user=source.path.is_file())
        pending += [(layer, mask, match) for mask, match in matched]
        result.refused_masks += [f"{skipped.path}: {skipped.reason}" for skipped in found.skipped if skipped.failed]
        if not matched:
            result.refused_masks.append(f"No mask in {source.shown} belongs to any of the scans.")
    for done, (layer, mask, match) in enumerate(pending):
        progress(0.6 + 0.4 * done / len(pending), f"Looking at mask {done + 1:,} of {len(pending):,}")
        try:
            _attach(result, layer, mask, match, project)
        except InputError as error:
            result.found.skip(mask.files, str(error), failed=True)
            result.refused_masks += [f"{mask.location}: {error}"] if layer else []


def _matched(
    masks: list[FoundMask], result: Survey, matchers: tuple[Matcher, Matcher], *, named_by_user: bool = False
) -> list[tuple[FoundMask, Match]]:
    folders = {matching.identity(mask.location.parent) for mask in masks if mask.format is Format.PICTURES}
    options = {
        mask: next(filter(None, (m.matches(mask, folder_must_agree=len(folders) > 1) for m in matchers)), [])
        for mask in masks
    }
    taken = {match.scan for matches in options.values() for match in matches}
    only = [] if taken else [scan for scan in result.new if scan.suggested] or list(result.stored)
    # With no name to go by, masks that come with a single scan are taken to be its own.
    for mask in [mask for mask, matches in options.items() if not matches]:
        beside = [] if taken.intersection(near := matchers[0].beside(mask)) else near
        options[mask] = _if_only(beside or only, mask, trusted=named_by_user or len(masks) == 1)
    for mask, matches in options.items():
        if len(matches) != 1:
            reason = "several scans equally well" if matches else "no scan, by its name or its references"
            result.found.skip(mask.files, f"A mask that matches {reason}.")
    return [(mask, matches[0]) for mask, matches in options.items() if len(matches) == 1]


def _if_only(scans: list[Candidate], mask: FoundMask, *, trusted: bool) -> list[Match]:
    if len(scans) != 1:
        return []
    if mask.format is Format.PICTURES:
        return [Match(scans[0], 0)] if trusted and scans[0].shape[0] == 1 else []
    plausible = matching.may_share_a_frame(mask, scans[0]) and (trusted or matching.fits(mask, scans[0]))
    return [Match(scans[0])] if plausible else []


def _attach(result: Survey, layer: str, mask: FoundMask, match: Match, project: Project | None) -> None:
    if match.scan in result.new:
        grid = result.new[match.scan].grid
    else:
        assert project
        scan = project.scans.get(pk=result.stored[match.scan])
        grid = scan.to_acquired.grid(scan.grid)
    pattern = matching.naming_pattern(mask, match.scan)
    attachment = Attachment(mask, f"{layer}={pattern}", match.index)
    segments = attachment.read(grid).segments
    result.groups.setdefault(attachment.group, MaskGroup(pattern, layer)).count(match.scan, segments, grid)
    result.attachments[match.scan].append(attachment)
