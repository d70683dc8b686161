"""Carrying an import out. One scan that fails never stops the rest."""

from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from annotator.imports.identities import namesake_notes
from annotator.imports.inventory import Inventory
from annotator.imports.patients import apply_case
from annotator.imports.replacing import Replacement, compare_with_people, truths_by_people
from annotator.imports.report import Outcome, Report
from annotator.imports.scratch import scratch_folder
from annotator.imports.storing import repair_found, store_found, store_masks, store_proposals
from annotator.imports.taking_inventory import Sources, scan_id, take_inventory
from annotator.outages import explain_outage, full_disk
from annotator.projects.models import Project
from annotator.scans.storing import checksum_of
from annotator.wording import counted
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.masks import Mask
from imaging.progress import Progress, part_of
from imaging.readers.case_table import CaseRow
from imaging.readers.composing import Composition
from imaging.readers.found import Skipped
from imaging.readers.label_mapping import Destination
from imaging.readers.matching import Candidate
from imaging.readers.own_exports import completeness
from imaging.readers.walk import as_source

NOT_CHOSEN = "Another series of its study was chosen."
UNCALIBRATED = "Its values are not Hounsfield units, so tools that need them are off."


class OutOfRoom(InputError):
    """`report` is of what was stored before the disk filled."""

    def __init__(self, report: Report, left: int, cause: Exception) -> None:
        stopped = f"Stopped with {counted(left, 'scan')} left to import."
        super().__init__(f"{report.summary} {stopped} {explain_outage(cause, naming_disk=True)}")
        self.report = report


@dataclass(frozen=True)
class Choices:
    """`scans` holds `scan_id`s. `destinations` and `layers` are by mask group; see `Composition.add`.

    `replacing` holds the keys of the `Replacement`s that the user has agreed to.
    """

    scans: Set[str]
    destinations: Mapping[str, Mapping[str, Destination]] = field(default_factory=dict)
    layers: Mapping[str, str] = field(default_factory=dict)
    as_proposals: bool = False
    replacing: Set[tuple[int, int]] = frozenset()


def import_paths(project: Project, paths: Iterable[Path], progress: Progress = lambda *_: None) -> Report:
    """Import every scan under `paths`, without masks. The files are only read."""
    with scratch_folder() as scratch:
        found = take_inventory(
            Sources([as_source(path) for path in paths]), project, scratch, part_of(progress, 0, 0.2)
        )
        return carry_out(project, found, Choices({*map(scan_id, found.new.values())}), part_of(progress, 0.2, 1))


def suggested_scans(found: Inventory) -> set[str]:
    """A series that somebody has drawn on is wanted, whichever the lung series is."""
    return {scan_id(scan) for each, scan in found.new.items() if each.suggested or each in found.attachments}


def replacements(project: Project, found: Inventory, choices: Choices, progress: Progress) -> list[Replacement]:
    """What the import would take the place of. It stores nothing."""
    read = truths_by_people(project).order_by().values("scan")
    shapes = (
        {} if choices.as_proposals else dict(project.scans.filter(pk__in=read).values_list("pk", "geometry__shape"))
    )
    sizes, listed = {tuple(sorted(shape)) for shape in shapes.values()}, []
    for done, each in enumerate(found.attachments if shapes else ()):
        progress(done / len(found.attachments), "Comparing with what readers have confirmed")
        source = found.new.get(each)
        with suppress(InputError):  # Carrying the import out meets it again, and reports it.
            if source is None:
                scan = project.scans.filter(pk=found.stored[each]).first()
            elif scan_id(source) in choices.scans and tuple(sorted(source.grid.shape)) in sizes:
                # Only its voxels tell whether the project has it already.
                scan = project.scans.filter(checksum=checksum_of(source.read().volume)).first()
            else:
                continue
            if scan and scan.pk in shapes:
                grid = source.grid if source else scan.to_acquired.grid(scan.grid)
                listed += compare_with_people(scan, composed_masks(project, found, each, grid, choices)[0])[0]
    return listed


def carry_out(project: Project, found: Inventory, choices: Choices, progress: Progress) -> Report:
    report = Report(skipped=list(found.found.skipped))
    cases = cases_of(found)
    stored = [each for each in found.stored if each in found.attachments or each in cases]
    patients = {pk: cases[each].patient for each, pk in found.stored.items() if each in cases}
    for done, each in enumerate([*found.new, *stored]):
        total = len(found.new) + len(stored)
        progress(done / total, f"Scan {done + 1:,} of {total:,}")
        files = [*(found.new[each].files if each in found.new else ())]
        files += [attachment.mask.files[0] for attachment in found.attachments.get(each, ())]
        if each in found.new and scan_id(found.new[each]) not in choices.scans:
            report.skipped += [Skipped(str(file.shown), NOT_CHOSEN) for file in files]
            continue
        try:
            report.scans.append(_import_one(project, found, each, cases.get(each), choices, patients))
        except InputError as error:
            paths = [str(file.shown) for file in files] or [each.names[0]]
            report.skipped += [Skipped(path, str(error), failed=True) for path in paths]
        except Exception as error:
            if not full_disk(error):
                raise
            raise OutOfRoom(report, total - done, error) from error
    imported = {outcome.id for outcome in report.scans if outcome.source}
    report.scans = [s for s in report.scans if s.source or s.id not in imported or s.masks or s.details_changed]
    report.notes = table_notes(found, cases)
    return report


def cases_of(found: Inventory) -> dict[Candidate, CaseRow]:
    """A row that names a new scan is not also applied to an older one of the same name."""
    if found.table is None:
        return {}
    new = {each: case for each in found.new if (case := found.table.case_of(each.case_names))}
    used = set(new.values())
    stored = {each: found.table.case_of(each.case_names) for each in found.stored}
    return new | {each: case for each, case in stored.items() if case and case not in used}


def table_notes(found: Inventory, cases: Mapping[Candidate, CaseRow]) -> list[str]:
    if found.table is None:
        return []
    notes = []
    if unused := sorted({case.line for case in found.table.cases.values()} - {case.line for case in cases.values()}):
        lines = ", ".join(map(str, unused[:10])) + (", ..." if len(unused) > 10 else "")
        notes.append(
            f"No scan matches {counted(len(unused), 'row')} of the case table (line{'s' * (len(unused) > 1)} {lines})."
        )
    if missing := sum(each.suggested and each not in cases for each in found.new):
        notes.append(
            f"The case table has no row for {counted(missing, 'scan')}; those are given a split automatically."
        )
    return notes


def _import_one(
    project: Project,
    found: Inventory,
    each: Candidate,
    case: CaseRow | None,
    choices: Choices,
    patients: Mapping[int, str],
) -> Outcome:
    source = found.new.get(each)
    if source:
        data = source.read()
        # Masks are worked out first, so that a scan is not stored without those it came with.
        masks, notes = composed_masks(project, found, each, source.grid, choices)
        scan, is_new = store_found(project, source, data, case)
        notes = [*source.notes, *([] if data.volume.calibrated else [UNCALIBRATED]), *notes]
        notes += [] if is_new else repair_found(scan, data)
    else:
        scan, is_new = project.scans.get(pk=found.stored[each]), False
        masks, notes = composed_masks(project, found, each, scan.to_acquired.grid(scan.grid), choices)
    notes += namesake_notes(scan) if is_new else []
    shape = scan.to_acquired.grid(scan.grid).shape
    outcome = Outcome(scan.pk, scan.name, str(source.location) if source else "", shape, is_new, notes=notes)
    outcome.details_changed = bool(case and not is_new and apply_case(scan, case, patients))
    if masks:
        complete = completeness(attachment.mask for attachment in found.attachments[each])
        stored = (
            store_proposals(scan, masks)
            if choices.as_proposals
            else store_masks(scan, masks, choices.replacing, complete)
        )
        outcome.masks, outcome.notes = stored[0], notes + stored[1]
    return outcome


def composed_masks(
    project: Project, found: Inventory, each: Candidate, grid: Grid, choices: Choices
) -> tuple[dict[str, Mask], list[str]]:
    """A scan's masks by layer, in the standard layout, and notes on them. `grid` is the scan's as it came."""
    composition, notes = Composition(), []
    for attachment in found.attachments.get(each, ()):
        destinations, layer = choices.destinations.get(attachment.group, {}), choices.layers.get(attachment.group, "")
        if destinations or layer:
            placed = attachment.read(grid)
            composition.add(placed.segments, destinations, layer, attachment.index)
            notes += placed.notes
    masks, remarks = composition.masks(grid, project.layers)
    return masks, list(dict.fromkeys(notes + remarks))
