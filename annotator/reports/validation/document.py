"""The report's files: one self-contained page, and its tables and figures."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone

from annotator.iterations.models import ModelVersion
from annotator.projects.models import Project
from annotator.reports.validation import plots, tables
from annotator.reports.validation.drawing import Drawing
from annotator.reports.validation.examples import example_overlays
from annotator.reports.validation.measures import DICE, TOLERANCE_MM
from annotator.reports.validation.measuring import holds_lesions
from annotator.reports.validation.results import LayerResult
from annotator.reports.validation.sites import reported_sites
from annotator.reports.validation.splits import ALL
from annotator.reports.validation.storing import PAGE
from annotator.reports.validation.tables import Table
from annotator.scans.models import Split
from annotator.spreadsheet import csv_bytes
from annotator.wording import counted
from imaging.recipes import LUNG_RECIPE

FEW_PATIENTS = 10
SCANS_ON_THE_PAGE = 100


def plain(cell: object) -> object:
    """NumPy's floats as Python's, with None for what was not measured."""
    return (None if isnan(cell) else round(float(cell), 8)) if isinstance(cell, float) else cell


def written(cell: object) -> str:
    cell = plain(cell)
    if not isinstance(cell, float):
        return "\N{EN DASH}" if cell is None else str(cell)
    if 0 < cell < 0.001:
        return "<0.001"
    return f"{cell:,.{4 if 0.999 < cell < 1 else 3 if abs(cell) < 10 else 1}f}"


def table_context(table: Table, rows: list[Any], file: str) -> dict[str, Any]:
    """What a template needs to show these rows of a table, and to link to its CSV `file`."""
    is_text = [isinstance(cell, str) for cell in rows[0]] if rows else []
    return {
        "title": table.title,
        "note": table.note,
        "file": file,
        "header": list(zip(table.header, is_text, strict=True)) if rows else [],
        "rows": [list(zip(map(written, row), is_text, strict=True)) for row in rows],
    }


def finding(result: LayerResult) -> str:
    dice, split = result.dice, "" if result.split == ALL else f"{Split(result.split).label.lower()} "
    interval = f" (95% CI {dice.low:.3f} to {dice.high:.3f})" if dice.count > 1 else ""
    over_labels = f"; mean over labels {result.mean_dice:.3f}" if len(result.label_dice) > 1 else ""
    baseline = result.baseline
    classical = f"; baseline {baseline.estimate(result.main, DICE).mean:.3f}, by {baseline.name}" if baseline else ""
    return (
        f"{result.layer.name}: {result.origin.name} against {result.reference}, {result.title_of(DICE)} "
        f"{dice.mean:.3f}{interval} on {counted(dice.count, f'{split}patient')}{over_labels}{classical}. "
        f"{left_out(result)}"
    ).strip()


def left_out(result: LayerResult) -> str:
    patients = counted(result.left_out, "validation or test patient")
    return f"Left out: {patients} whom the {result.layer.name} model learned from." if result.left_out else ""


def training_of(version: ModelVersion) -> str:
    """What the model really read. Its notes say if it continued from another, or was imported."""
    record = version.record
    total = record.get("total_steps", record["steps"])
    in_all = f", {total:,} in all with those of the models that it continued" if total > record["steps"] else ""
    return (
        f"Network “{record['settings']['architecture']}”. Its last training read {counted(record['slices'], 'slice')} "
        f"of {counted(record['scans'], 'scan')} and took {counted(record['steps'], 'step')}{in_all}. "
        f"{' '.join(record.get('notes', []))}"
    ).strip()


def cautions(result: LayerResult) -> list[str]:
    """What a reader must know before quoting the layer's figures."""
    scans, trained = result.scans, result.origin.version is not None
    splits, proposer = {each.scan.patient.split for each in scans}, result.origin.proposer
    unreviewed = sum(bool(scan.reference.unreviewed) for scan in scans)
    helped, sampled = sum(scan.assisted for scan in scans), sum(not scan.whole for scan in scans)
    applying = {
        "These are not test patients alone. By default that happens only if no test patient has a mask to compare.": (
            result.split != Split.TEST
        ),
        "The model was trained on training patients, so its figures on them are optimistic.": (
            trained and Split.TRAIN in splits
        ),
        "Validation patients chose the model, so its figures on them are somewhat optimistic.": (
            trained and Split.VALIDATION in splits
        ),
        left_out(result): result.left_out > 0,
        "This layer has no model and no classical method, so empty masks are what is measured.": (
            proposer is not None and not (proposer.version or proposer.method)
        ),
        f"On {unreviewed} of {len(scans)} scans the reference was confirmed before a label was added. Where the masks "
        "have that label on its background, they are neither right nor wrong.": unreviewed > 0,
        f"Assisted: on {helped} of {len(scans)} scans a mask began as a proposal, which inflates agreement.": (
            helped > 0
        ),
        f"On {sampled} of {len(scans)} scans only some slices are reviewed, or there is only one. They give no volumes "
        "and no 3D measures; those marked “on slices” compare the contours of the reviewed slices.": sampled > 0,
        "Scans without a known pixel size give no sizes, distances or lesion counts.": (
            any(not scan.masks.by_scan for scan in scans)
        ),
        f"With fewer than {FEW_PATIENTS} patients, intervals are wide and tests have little power.": (
            len(result.patients) < FEW_PATIENTS
        ),
    }
    return [caution for caution, applies in applying.items() if applies]


@dataclass
class Section:
    """One layer's part of the report. Its methods file a table or a figure, and return it as the page shows it."""

    result: LayerResult
    files: dict[str, bytes]

    def file_table(self, table: Table) -> str:
        """Every row says what was compared, so that a table stays honest when used alone."""
        result, name = self.result, f"tables/{self.result.layer.name}-{table.name}.csv"
        about = {"Layer": result.layer.name, "Judged": result.origin.name, "Against": result.reference}
        about["Split"] = "validation and test" if table.name == "site-matrix" else result.split
        self.files[name] = csv_bytes([*table.header, *about], ([*map(plain, r), *about.values()] for r in table.rows))
        return name

    def table(self, table: Table, *, first: int | None = None) -> dict[str, Any] | None:
        if not (rows := list(table.rows)):
            return None
        shown = rows[:first]
        return table_context(table, shown, self.file_table(table)) | {"left_out": len(rows) - len(shown)}

    def matrix(self, table: Table) -> dict[str, Any] | None:
        """A table of sites, turned so that each source is a row and each site a column."""
        if not (shown := self.table(table)):
            return None
        cells: dict[object, dict[object, Any]] = defaultdict(dict)
        for source, site, standing, patients, dice, sd, *_ in table.rows:
            spread = "" if plain(sd) is None else f" ± {written(sd)}"
            cells[source][site] = {"dice": written(dice) + spread, "standing": standing, "patients": patients}
        sites = sorted({site for row in cells.values() for site in row}, key=str)
        return shown | {"sites": sites, "matrix": [(name, [row.get(s) for s in sites]) for name, row in cells.items()]}

    def figure(self, drawing: Drawing) -> dict[str, Any]:
        name = f"figures/{self.result.layer.name}-{drawing.name}.svg"
        self.files[name] = drawing.svg
        return {"caption": drawing.caption, "file": name, "svg": b64encode(drawing.svg).decode()}

    def blocks(self, across_sites: Table | None) -> list[dict[str, Any]]:
        result = self.result
        for table in (tables.patient_table(result), tables.slice_table(result)):
            self.file_table(table)
        blocks = [
            self.table(tables.summary_table(result)),
            *map(self.figure, [plots.overlap_plots(result), plots.roc_plots(result)]),
            *map(self.table, tables.size_tables(result)),
            *map(self.figure, plots.size_plots(result)),
            self.table(tables.baseline_table(result)),
            self.matrix(reported_sites(result)),
            self.matrix(across_sites) if across_sites else None,
            self.table(tables.sample_size_table(result)),
            *map(self.figure, [example_overlays(result), *plots.loss_plots(result)]),
            self.table(tables.scan_table(result), first=SCANS_ON_THE_PAGE),
        ]
        return [block for block in blocks if block]


def report_files(
    project: Project, results: Sequence[LayerResult], across_sites: Mapping[str, Table], notes: Sequence[str]
) -> dict[str, bytes]:
    """The files' contents by their paths."""
    files: dict[str, bytes] = {}
    sections = [
        {
            "result": result,
            "finding": finding(result),
            "training": training_of(result.origin.version) if result.origin.version else "",
            "cautions": cautions(result),
            "slices": sum(len(scan.reviewed) for scan in result.scans),
            "blocks": Section(result, files).blocks(across_sites.get(result.layer.name)),
        }
        for result in results
    ]
    context = {"project": project, "sections": sections, "notes": notes, "made_at": timezone.now(), "files": files}
    has_lungs = any(result.layer.recipe == LUNG_RECIPE for result in results)
    context["has_lesions"] = any(holds_lesions(result.layer) for result in results)
    page = render_to_string("reports/report.html", context | {"tolerance_mm": TOLERANCE_MM, "has_lungs": has_lungs})
    return {PAGE: page.encode(), **files}
