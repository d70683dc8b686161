"""A classifier's report: one self-contained page, and its tables and figure as files."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone

from annotator.diagnosis import tables
from annotator.diagnosis.models import Burden
from annotator.diagnosis.plots import classifier_plots
from annotator.diagnosis.trials import Trial
from annotator.projects.models import Project
from annotator.reports.validation.document import plain, table_context
from annotator.reports.validation.storing import PAGE
from annotator.reports.validation.tables import Table
from annotator.spreadsheet import csv_bytes
from imaging.burden.layers import has_lung_lesions

CONFOUNDED_AUC = 0.7
FIGURE = "figures/risk.svg"


def cautions(trials: Sequence[Trial], control: Trial) -> list[str]:
    applying = {
        f"The pictures' borders alone give AUC {control.auc:.3f}. The classes probably differ in source, scanner or "
        "cropping, and the classifier may have learned that instead of the disease.": control.auc >= CONFOUNDED_AUC,
        f"This is the best of {len(trials)} classifiers on the same folds, which flatters its cross-validated figures. "
        "Test sets had no part in the choice.": len(trials) > 1,
    }
    return [caution for caution, applies in applying.items() if applies]


def shown(table: Table, files: dict[str, bytes]) -> dict[str, Any]:
    rows, name = list(table.rows), f"tables/{table.name}.csv"
    files[name] = csv_bytes(table.header, (list(map(plain, row)) for row in rows))
    return table_context(table, rows, name)


def report_files(
    project: Project,
    summary: str,
    notes: Sequence[str],
    trials: Sequence[Trial],
    control: Trial,
    tests: Sequence[Trial],
    burdens: Sequence[Burden],
) -> dict[str, bytes]:
    """`trials` are cross-validations, the best first, and `tests` are of that one."""
    chosen = [trials[0], *tests]
    files = {FIGURE: classifier_plots(chosen, control)}
    wanted = [
        tables.measures_table(chosen, control),
        *(tables.confusion_table(trial, number) for number, trial in enumerate(chosen, 1)),
        tables.league_table([*trials, control]),
        tables.risk_table(chosen),
        tables.readers_table(project),
        *([tables.correlation_table(chosen, burdens)] if has_lung_lesions(project.layers) else []),
    ]
    context = {
        "project": project,
        "made_at": timezone.now(),
        "summary": summary,
        "cautions": [*cautions(trials, control), *notes],
        "svg": b64encode(files[FIGURE]).decode(),
        "tables": [shown(table, files) for table in wanted],
        "files": files,
    }
    return {PAGE: render_to_string("diagnosis/report.html", context).encode(), **files}
