"""An import from the command line, where nobody can be asked: it takes the suggestions, or stops before storing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.imports.importing import (
    OTHER_SERIES_CHOSEN,
    Choices,
    OutOfRoom,
    carry_out,
    cases_of,
    dry_run,
    replacements,
    rival_files,
    suggested_scans,
)
from annotator.imports.inventory import Inventory
from annotator.imports.label_choices import described, fitting_preset, mapped
from annotator.imports.replacing import Replacement
from annotator.imports.report import Report
from annotator.imports.scratch import scratch_folder
from annotator.imports.taking_inventory import Sources, scan_id, take_inventory
from annotator.jobs.kinds import IMPORT
from annotator.jobs.models import Job
from annotator.jobs.queueing import ask_for
from annotator.jobs.running import run_job
from annotator.projects.models import Project
from annotator.projects.services import PALETTE, check_name, create_project
from imaging.errors import InputError
from imaging.layers import IMAGES, LAYER_NAME, STRUCTURES, Layer, preset
from imaging.progress import Progress, part_of
from imaging.readers.data_sets import DataSet
from imaging.readers.found import PictureOptions
from imaging.readers.sequence_names import SequenceChoice
from imaging.readers.walk import as_source

ASK_TO_REPLACE = (
    "Nothing was imported, because these masks would replace what is confirmed: {named}. "
    "Give --replace to do that, or --as-proposals."
)
HOW_TO_PAIR = "To say whose a mask is, give --pair MASK=SCAN, or --pair MASK=none to leave it out."
RIVALS = (
    "Nothing was imported, because these are differing masks of one scan and layer, such as two readers': {named}. "
    "Give only one of each, or leave a file or folder out with --pair MASK=none."
)
MOST_NAMED = 10


@dataclass(frozen=True)
class CommandImport:
    project_name: str
    paths: Sequence[Path]
    labels: str | None
    masks: Sequence[tuple[str, Path]]
    rules: Sequence[str]
    as_proposals: bool
    replace: bool
    dry_run: bool
    pairs: Sequence[str]
    cases: Path | None
    series: Sequence[str]
    keep_identifiers: bool
    hide_file_names: bool
    pictures: PictureOptions
    sequences: Sequence[str]
    modality: str | None

    def run(self, progress: Progress) -> tuple[Report, str]:
        """The report, and a sentence if what was asked for failed."""
        project = Project.objects.filter(name__iexact=self.project_name.strip()).first()
        data_set = self._data_set()
        asked = self._asked_layers(data_set)
        self._check(project, asked, is_preset=data_set is None)
        said = SequenceChoice.from_options(self.sequences, self.modality)
        masks = [(project.layer(layer).name if project else layer, as_source(path)) for layer, path in self.masks]
        cases = as_source(self.cases) if self.cases else None
        sources = Sources(
            [as_source(path) for path in self.paths],
            masks,
            cases,
            self.pictures,
            pairs=self._pairs(),
            sequences=said,
            data_set=data_set,
        )
        with scratch_folder() as scratch:
            found = take_inventory(sources, project, scratch, part_of(progress, 0, 0.2))
            if refusal := self._refusal(found):
                return Report(skipped=found.found.skipped, dry_run=self.dry_run), refusal
            layers = project.layers if project else asked or fitting_preset(found)
            choices = self._choices(found, layers)
            if rivals := rival_files(project, layers, found, choices):
                return Report(dry_run=self.dry_run), RIVALS.format(named=_some_of([*map(" and ".join, rivals)]))
            listed = replacements(project, found, choices, part_of(progress, 0.2, 0.3)) if project else []
            if self.replace:
                choices = replace(choices, replacing={each.key for each in listed})
            asking = [] if self.replace else [each for each in listed if each.needs_consent]
            question = ASK_TO_REPLACE.format(named=_some_of(asking)) if asking else ""
            if self.dry_run:
                report = dry_run(project, layers, found, choices, part_of(progress, 0.3, 1))
                return report, question or _failure(report, found)
            if question:
                return Report(notes=list(map(str, asking))), question
            target = project or create_project(
                self.project_name, layers, keep_identifiers=self.keep_identifiers, hide_file_names=self.hide_file_names
            )
            try:
                report = _carry_out_as_job(target, found, choices, part_of(progress, 0.3, 1))
            except OutOfRoom as stop:
                return stop.report, str(stop)
        report.notes += described(found, layers, choices.destinations)
        if any(skipped.reason == OTHER_SERIES_CHOSEN for skipped in report.skipped):
            report.notes.append(
                "To import other series too, give --series all, or --series NAME as `inspect` lists them."
            )
        if project is None and not report.scans:
            audit(Action.DELETED, f"Deleted the new project {target.name!r}, as nothing was imported", project=target)
            target.delete()
        return report, _failure(report, found)

    def _pairs(self) -> dict[str, str]:
        pairs = [pair.rpartition("=") for pair in self.pairs]
        if not all(path and scan for path, _, scan in pairs):
            raise InputError("--pair takes MASK=SCAN: a mask's path, and a scan's name or none.")
        return {str(as_source(path).shown): scan for path, _, scan in pairs}

    def _data_set(self) -> DataSet | None:
        if not (self.labels and self.labels.lower().endswith(".json")):
            return None
        try:
            return DataSet.parse(Path(self.labels).expanduser().read_bytes())
        except OSError as error:
            raise InputError(f"{self.labels} cannot be opened: {error.strerror}.") from None

    def _asked_layers(self, data_set: DataSet | None) -> list[Layer]:
        if data_set is None:
            return preset(self.labels) if self.labels else []
        name, *others = {layer for layer, _ in self.masks} or [STRUCTURES]
        if others:
            raise InputError("A dataset.json describes one layer, so give --masks for one only.")
        if not re.fullmatch(LAYER_NAME, name) or name == IMAGES:
            raise InputError(f"A layer's name is up to 32 lower-case letters, digits and underscores; not {IMAGES}.")
        return [data_set.layer(name, PALETTE)]

    def _check(self, project: Project | None, asked: list[Layer], *, is_preset: bool) -> None:
        """Everything that can be refused before a file is read."""
        layers = project.layers if project else asked or preset("covid")
        if project is None:
            check_name(self.project_name)
        elif asked and not (_values(asked) == _values(layers) if is_preset else _has_labels_of(asked[0], layers)):
            raise InputError(
                f"{project.name} exists already, with other labels than {self.labels}; leave --labels out."
            )
        elif self.keep_identifiers and not project.keep_identifiers:
            raise InputError(f"{project.name} exists already and de-identifies; change that in its settings.")
        elif self.hide_file_names and not project.hide_file_names:
            raise InputError(f"{project.name} exists already and keeps file names; change that in its settings.")
        names = [layer.name for layer in layers]
        if project is None and (unknown := [layer for layer, _ in self.masks if layer not in names]):
            raise InputError(f"The project has no layer {unknown[0]!r}; it has {', '.join(names)}. See --labels.")

    def _refusal(self, found: Inventory) -> str:
        if tied := [mask for mask, unmatched in found.unmatched.items() if unmatched.tied]:
            return f"Nothing was imported. {tied[0].location} matches several scans equally well. {HOW_TO_PAIR}"
        if found.refused_masks and not found.attachments and (found.new or not self.paths):
            return f"Nothing was imported. {_mask_refusal(found)}"
        if found.table and not cases_of(found) and (found.new or not self.paths):
            return "Nothing was imported: no row of the case table names any of the scans."
        return (
            ""
            if found.new or found.attachments or cases_of(found)
            else _nothing_imported(Report([], found.found.skipped))
        )

    def _choices(self, found: Inventory, layers: Sequence[Layer]) -> Choices:
        by_name = {scan.name: scan_id(scan) for scan in found.new.values()}
        if unknown := set(self.series) - {"all", *by_name}:
            raise InputError(f"There is no series {min(unknown)!r}; `contourloop inspect` lists their names.")
        named = {scan for name, scan in by_name.items() if name in self.series or "all" in self.series}
        destinations = mapped(found, layers, self.rules)
        explicit = {key: found.groups[key].layer for key in destinations}
        return Choices(named or suggested_scans(found), destinations, explicit, self.as_proposals)


def _carry_out_as_job(project: Project, found: Inventory, choices: Choices, progress: Progress) -> Report:
    """A server starts no iteration while the job lasts, and ends the job if this process is killed."""
    reports, stops = [], []

    def handler(job: Job, progress: Progress) -> dict[str, Any]:
        try:
            reports.append(carry_out(project, found, choices, progress))
        except OutOfRoom as stop:
            stops.append(stop)
            raise
        return {"summary": reports[0].summary}

    job = ask_for("an import", IMPORT, project)
    try:
        run_job(job.pk, progress, handler)
    finally:  # The job's row may not have fitted either.
        if stops:
            raise stops[0]
    job.refresh_from_db()
    if not reports:
        raise InputError(job.message or "The import was stopped. The scans stored so far stay.")
    return reports[0]


def _failure(report: Report, found: Inventory) -> str:
    return _mask_refusal(found) if report.scans else _nothing_imported(report)


def _mask_refusal(found: Inventory) -> str:
    if not found.refused_masks:
        return ""
    return f"{found.refused_masks[0]} {HOW_TO_PAIR}" if found.unmatched else found.refused_masks[0]


def _some_of(listed: Sequence[Replacement | str]) -> str:
    more = len(listed) - MOST_NAMED
    return "; ".join(map(str, listed[:MOST_NAMED])) + (f"; and {more:,} more" if more > 0 else "")


def _values(layers: Sequence[Layer]) -> dict[str, list[int]]:
    return {layer.name: layer.values for layer in layers}


def _has_labels_of(asked: Layer, layers: Sequence[Layer]) -> bool:
    """Masks go by the names of their labels, so the numbers may differ."""
    return any({x.name.casefold() for x in asked.labels} <= {x.name.casefold() for x in each.labels} for each in layers)


def _nothing_imported(report: Report) -> str:
    worst = max(report.skipped, key=lambda skipped: skipped.failed, default=None)
    return (
        f"Nothing was imported. {worst.path}: {worst.reason}" if worst else "Nothing was imported: no files were found."
    )
