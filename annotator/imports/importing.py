"""Carrying an import out. One scan that fails never stops the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, islice
from pathlib import Path

import numpy as np

from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.imports.attaching import SCAN_UNREADABLE
from annotator.imports.identities import namesake_notes
from annotator.imports.inventory import Attachment, Inventory
from annotator.imports.patients import apply_case
from annotator.imports.replacing import IncomingMasks, Replacement, compare_with_confirmed, confirmed_work
from annotator.imports.report import MaskFile, Outcome, Report
from annotator.imports.scratch import scratch_folder
from annotator.imports.storing import repair_found, store_found, store_masks, store_proposals
from annotator.imports.taking_inventory import Sources, scan_id, take_inventory
from annotator.outages import explain_outage, full_disk
from annotator.projects.models import Project
from annotator.scans.models import Scan, Split
from annotator.scans.sequence_choices import remembering
from annotator.scans.sequences import fitted
from annotator.scans.storing import checksum_in
from annotator.wording import counted
from imaging.deidentify.faces import may_show_a_face
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import Layer
from imaging.layout import Layout
from imaging.progress import Progress, part_of
from imaging.readers.case_table import CaseRow
from imaging.readers.composing import Composition
from imaging.readers.data_sets import TEST_SET, is_in_test_set
from imaging.readers.evidence import Candidate
from imaging.readers.found import FoundScan, Skipped
from imaging.readers.label_mapping import Destination, destination_names, label_words
from imaging.readers.own_exports import completeness
from imaging.readers.rivals import Drawing, are_rivals
from imaging.readers.sequence_names import SequenceChoice
from imaging.readers.walk import as_source
from imaging.volume import Modality, Volume

NOT_CHOSEN = "It was not chosen."
OTHER_SERIES_CHOSEN = "Another series of its study was chosen."
NO_LABEL = "A mask of something that was given no label."
UNCALIBRATED = "Its values are not Hounsfield units, so tools that need them are off."
IN_TEST_SET = f"It is in {TEST_SET}, so no model learns from it. The worklist can move it to another split."
NOT_IN_TEST_SET = f"It is in {TEST_SET}, but its patient has another split already, and keeps it."
MODALITY_UNKNOWN = (
    "Nothing says whether it is CT or MR, so it counts as CT. To say so, import it into a new project with --modality, "
    "or choose under Sequences on the Import page. If it is neither, delete it: PET and ultrasound are not supported."
)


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


def import_paths(
    project: Project, paths: Iterable[Path], progress: Progress = lambda *_: None, said: SequenceChoice | None = None
) -> Report:
    """Import every scan under `paths`, without masks. The files are only read."""
    with scratch_folder() as scratch:
        found = take_inventory(
            Sources([as_source(path) for path in paths], sequences=said or SequenceChoice()),
            project,
            scratch,
            part_of(progress, 0, 0.2),
        )
        return carry_out(project, found, Choices({*map(scan_id, found.new.values())}), part_of(progress, 0.2, 1))


def suggested_scans(found: Inventory) -> set[str]:
    """A series that somebody has drawn on is wanted, whichever the lung series is."""
    return {scan_id(scan) for each, scan in found.new.items() if each.suggested or each in found.attachments}


def confirmed_scans(project: Project, found: Inventory, progress: Progress) -> Iterator[tuple[Candidate, Scan]]:
    """Those of the scans with masks that the project has already, with confirmed work."""
    confirmed = confirmed_work(project).order_by().values("scan")
    shapes = dict(project.scans.filter(pk__in=confirmed).values_list("pk", "geometry__shape"))
    sizes = {tuple(sorted(shape)) for shape in shapes.values()}
    for done, each in enumerate(found.attachments if shapes else ()):
        progress(done / len(found.attachments), "Comparing with what is confirmed")
        scan, source = None, found.new.get(each)
        if source is None:
            scan = project.scans.filter(pk=found.stored[each]).first()
        elif tuple(sorted(source.grid.shape)) in sizes:
            # Only its voxels tell whether the project has it already. Carrying out reports one that cannot be read.
            with suppress(InputError):
                scan = project.scans.filter(checksum=checksum_in(project, source.read().volume)).first()
        if scan and scan.pk in shapes:
            yield each, scan


def replacements(project: Project, found: Inventory, choices: Choices, progress: Progress) -> list[Replacement]:
    """What the import would take the place of. It stores nothing."""
    listed = []
    for each, scan in () if choices.as_proposals else confirmed_scans(project, found, progress):
        source = found.new.get(each)
        if source is None or scan_id(source) in choices.scans:
            with suppress(InputError):
                grid = source.grid if source else scan.to_acquired.grid(scan.grid)
                incoming = composed_masks(project.layers, found, each, grid, choices)
                listed += compare_with_confirmed(scan, incoming.on(scan))[0]
    return listed


def rival_files(
    project: Project | None, layers: Sequence[Layer], found: Inventory, choices: Choices
) -> list[tuple[str, str]]:
    """For each layer of a scan that has differing opinions among its files, the paths of two. It stores nothing."""
    listed: list[tuple[str, str]] = []
    words = label_words(layers)
    for each, attached in () if choices.as_proposals else found.attachments.items():
        source, sharing = found.new.get(each), defaultdict(list)
        if source and scan_id(source) not in choices.scans:
            continue
        for attachment in attached:
            for name in _layers_of(attachment, choices):
                sharing[name, attachment.index].append(attachment)
        for (name, _), files in sharing.items():
            if len(files) < 2:
                continue
            if source:
                grid = source.grid
            else:
                scan = Scan.objects.get(project=project, pk=found.stored[each])
                grid = scan.to_acquired.grid(scan.grid)
            drawn = [(file.shown_for(each), _drawing(file, name, grid, choices)) for file in files]
            pairs = ((a, b) for (a, one), (b, other) in combinations(drawn, 2) if are_rivals(one, other, words))
            listed += islice(pairs, 1)
    return list(dict.fromkeys(listed))


def _drawing(attachment: Attachment, layer: str, grid: Grid, choices: Choices) -> Drawing:
    keys, runs = set(), defaultdict(list)
    for segment in attachment.read(grid).segments:
        to = choices.destinations.get(attachment.group, {}).get(segment.key)
        if to and to.layer == layer and len(segment.voxels):
            keys.add(segment.key)
            runs[to.value].append(segment.voxels)
    voxels = {value: np.unique(np.concatenate(parts)) for value, parts in runs.items()}
    return Drawing(attachment.mask.location, frozenset(keys), voxels)


def carry_out(project: Project, found: Inventory, choices: Choices, progress: Progress) -> Report:
    cases = cases_of(found)
    patients = {pk: cases[each].patient for each, pk in found.stored.items() if each in cases}
    with remembering(project, found.said, found.found.sources):
        return _go_through(
            found, choices, progress, lambda each: _import_one(project, found, each, cases.get(each), choices, patients)
        )


def dry_run(
    project: Project | None, layers: Sequence[Layer], found: Inventory, choices: Choices, progress: Progress
) -> Report:
    """What `carry_out` would do if every replacement were agreed to. Everything is read, and nothing stored."""
    report = _go_through(found, choices, progress, lambda each: _try_one(project, layers, found, each, choices))
    report.dry_run = True
    return report


def _go_through(found: Inventory, choices: Choices, progress: Progress, do: Callable[[Candidate], Outcome]) -> Report:
    report = Report(skipped=list(found.found.skipped))
    cases = cases_of(found)
    stored = [each for each in found.stored if each in found.attachments or each in cases]
    studies = {scan.series.study_uid for scan in found.new.values() if scan.series and scan_id(scan) in choices.scans}
    used = {str(file.shown) for scan in found.new.values() if scan_id(scan) in choices.scans for file in scan.files}
    for done, each in enumerate([*found.new, *stored]):
        total = len(found.new) + len(stored)
        progress(done / total, f"Scan {done + 1:,} of {total:,}")
        source, attached = found.new.get(each), found.attachments.get(each, ())
        paths = [str(file.shown) for file in source.files] if source else []
        masks = [str(attachment.mask.location) for attachment in attached]
        if source and scan_id(source) not in choices.scans:
            has_sibling = source.series and source.series.study_uid in studies - {""}
            reason = OTHER_SERIES_CHOSEN if has_sibling else source.question or NOT_CHOSEN
            report.skipped += [Skipped(path, reason) for path in paths if path not in used]
            report.skipped += [Skipped(path, "A mask whose scan was not chosen.") for path in masks]
            continue
        try:
            report.scans.append(do(each))
            report.skipped += [Skipped(str(x.mask.location), NO_LABEL) for x in attached if not _layers_of(x, choices)]
        except InputError as error:
            report.skipped += [Skipped(path, str(error), failed=True) for path in paths or masks or each.names[:1]]
            report.skipped += [Skipped(path, SCAN_UNREADABLE) for path in masks if paths]
        except Exception as error:
            if not full_disk(error):
                raise
            raise OutOfRoom(report, total - done, error) from error
    imported = {outcome.id for outcome in report.scans if outcome.source}
    report.scans = [s for s in report.scans if s.source or s.id not in imported or s.masks or s.details_changed]
    report.skipped = list(dict.fromkeys(report.skipped))
    report.notes = table_notes(found, cases) + face_notes(x for x in found.new.values() if scan_id(x) in choices.scans)
    return report


def cases_of(found: Inventory) -> dict[Candidate, CaseRow]:
    """A row that names a new scan is not also applied to an older one of the same name."""
    if found.table is None:
        return {}
    new = {each: case for each in found.new if (case := found.table.case_of(each.case_names))}
    used = set(new.values())
    stored = {each: found.table.case_of(each.case_names) for each in found.stored}
    return new | {each: case for each, case in stored.items() if case and case not in used}


def face_notes(scans: Iterable[FoundScan]) -> list[str]:
    count = sum(map(may_show_a_face, scans))
    note = (
        f"The head seems to be shown in {counted(count, 'scan')}. A face can be recognised from the voxels, and "
        "de-identification does not remove it. Unless they are defaced, treat them and their exports as identifiable."
    )
    return [note] if count else []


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
        incoming = composed_masks(project.layers, found, each, source.grid, choices)
        scan, is_new = store_found(project, source, data, case, found.splits_for(source))
        notes = [*source.notes, *_value_notes(source, data.volume), *incoming.notes]
        if is_new and is_in_test_set(source) and not (case and case.split):
            notes.append(IN_TEST_SET if scan.patient.split == Split.TEST else NOT_IN_TEST_SET)
        notes += [] if is_new else repair_found(scan, data)
    else:
        scan, is_new = project.scans.get(pk=found.stored[each]), False
        incoming = composed_masks(project.layers, found, each, scan.to_acquired.grid(scan.grid), choices)
        notes = list(incoming.notes)
    notes += namesake_notes(scan) if is_new else []
    shape = scan.to_acquired.grid(scan.grid).shape
    outcome = Outcome(scan.pk, scan.name, str(source.location) if source else "", shape, is_new, notes=notes)
    outcome.details_changed = bool(case and not is_new and apply_case(scan, case, patients))
    replaced: dict[str, str] = {}
    if incoming.masks:
        if choices.as_proposals:
            outcome.masks, remarks = store_proposals(scan, incoming.on(scan).masks)
        else:
            complete = completeness(attachment.mask for attachment in found.attachments[each])
            outcome.masks, remarks, replaced = store_masks(scan, incoming.on(scan), choices.replacing, complete)
        outcome.notes += remarks
    for name in outcome.masks:
        text = f"Imported {name} as {'a proposal' if choices.as_proposals else 'a confirmed mask'}"
        audit(Action.CHANGED, text + (f", replacing that of {replaced[name]}" if name in replaced else ""), scan=scan)
    if outcome.details_changed:
        audit(Action.CHANGED, "Updated the scan's details from a case table", scan=scan)
    outcome.mask_files = _mask_files(project.layers, found, each, choices, replaced)
    return outcome


def _value_notes(source: FoundScan, volume: Volume) -> list[str]:
    if all(each.calibrated or each.modality is Modality.MR for each in volume.sequences):
        return []
    return [UNCALIBRATED] if source.modality or source.is_xray else [UNCALIBRATED, MODALITY_UNKNOWN]


def _try_one(
    project: Project | None, layers: Sequence[Layer], found: Inventory, each: Candidate, choices: Choices
) -> Outcome:
    source, scans = found.new.get(each), Scan.objects.filter(project=project)
    scan: Scan | None
    if source:
        volume = source.read().volume
        scan, grid = scans.filter(checksum=checksum_in(project, volume)).first(), source.grid
        if project and scan is None and scans.exists():
            fitted(project, volume)
    else:
        scan = scans.get(pk=found.stored[each])
        grid = scan.to_acquired.grid(scan.grid)
    incoming = composed_masks(layers, found, each, grid, choices)
    listed, same = compare_with_confirmed(scan, incoming.on(scan)) if scan and not choices.as_proposals else ([], [])
    kept = [x.layer for x in listed if x.again and x.key not in choices.replacing]
    replaced = {x.layer: x.reader for x in listed if x.layer not in kept}
    return Outcome(
        scan.pk if scan else None,
        scan.name if scan else each.names[0],
        str(source.location) if source else "",
        grid.shape,
        is_new=scan is None,
        masks=[name for name in incoming.masks if name not in {*same, *kept}],
        notes=[*(source.notes if source else ()), *incoming.notes],
        mask_files=_mask_files(layers, found, each, choices, replaced),
    )


def _layers_of(attachment: Attachment, choices: Choices) -> list[str]:
    """The layers that a file speaks for; see `Composition.add`."""
    destinations = choices.destinations.get(attachment.group, {})
    held = [to.layer for key, to in destinations.items() if key.isdigit() or key in attachment.segments]
    return sorted({choices.layers.get(attachment.group, ""), *held} - {""})


def _mask_files(
    layers: Sequence[Layer], found: Inventory, each: Candidate, choices: Choices, replaced: Mapping[str, str]
) -> list[MaskFile]:
    """The pictures of a stack are listed once, as their folder."""
    names = {layer.name: destination_names(layer) for layer in layers}
    files: dict[tuple[str, str], MaskFile] = {}
    for attachment in found.attachments.get(each, ()):
        if spoken_for := _layers_of(attachment, choices):
            path, whose = attachment.shown_for(each), {name: replaced[name] for name in spoken_for if name in replaced}
            file = files.setdefault((path, attachment.group), MaskFile(path, spoken_for, [], whose))
            for key, to in choices.destinations.get(attachment.group, {}).items():
                label = {"segment": key, "layer": to.layer, "label": names[to.layer][to.value]}
                file.labels += [label] if key in attachment.segments and label not in file.labels else []
    return list(files.values())


def composed_masks(
    layers: Sequence[Layer], found: Inventory, each: Candidate, grid: Grid, choices: Choices
) -> IncomingMasks:
    """`grid` is the scan's as it came."""
    composition, notes, paths = Composition(), [], defaultdict(list)
    for attachment in found.attachments.get(each, ()):
        if spoken_for := _layers_of(attachment, choices):
            placed, group = attachment.read(grid), attachment.group
            destinations, layer = choices.destinations.get(group, {}), choices.layers.get(group, "")
            composition.add(placed.segments, destinations, layer, attachment.index)
            notes += placed.notes
            for name in spoken_for:
                paths[name].append(attachment.mask.location)
    masks, remarks = composition.masks(grid, layers)
    return IncomingMasks(Layout.to_axial(grid).grid(grid), masks, paths, list(dict.fromkeys(notes + remarks)))
