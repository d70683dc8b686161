"""`contourloop classify` and `contourloop burden`."""

from pathlib import Path
from typing import Any

import click

from active_learning.diagnosis.choices import DEFAULTS
from active_learning.diagnosis.classes import PRESETS, ScanClass
from annotator.command_line import json_option, print_result, project_option
from annotator.jobs.commands import run_here
from annotator.projects.commands import open_project
from imaging.errors import InputError


def classes_named(names: list[str], positive: tuple[str, ...]) -> list[ScanClass]:
    wanted = {name.casefold() for name in positive}
    if not wanted <= {name.casefold() for name in names}:
        raise InputError(
            f"--positive must name a diagnosis of the case table, which has: {', '.join(names) or 'none'}."
        )
    return [ScanClass(name, positive=name.casefold() in wanted) for name in names]


@click.command()
@project_option
@click.option("--classes", type=click.Choice(list(PRESETS)), help="Use this preset as the project's classes.")
@click.option("--positive", multiple=True, help="Use the case table's diagnoses as classes, this one being the risk.")
@click.option(
    "--model", "models", multiple=True, default=DEFAULTS, show_default=True, help="FEATURES:LEARNER, cnn or icnn."
)
@click.option("--folds", type=click.Choice([5, 10]), default=5, show_default=True)
@click.option("--league", is_flag=True, help="Also try every texture descriptor.")
@click.option("--mirror", is_flag=True, help="Also train on mirrored pictures.")
@click.option("--outside", metavar="NAME", help="Another project, to test on.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write the report to this folder.")
@json_option
def classify(
    project_name: str,
    classes: str | None,
    positive: tuple[str, ...],
    models: tuple[str, ...],
    outside: str | None,
    out: Path | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Cross-validate classifiers of whole scans, and put the best to use."""
    if classes and positive:
        raise InputError("Give --classes or --positive, not both.")
    project = open_project(project_name)
    from annotator.diagnosis.labelling import set_classes, table_names
    from annotator.diagnosis.models import classes_of
    from annotator.diagnosis.ordering import Order, record_training
    from annotator.projects.services import project_named
    from annotator.reports.validation.storing import write_to_folder

    if classes or positive:
        set_classes(project, PRESETS[classes] if classes else classes_named(table_names(project), positive))
    elif not classes_of(project):
        raise InputError("The project has no classes yet; give --classes or --positive.")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    order = Order(list(models), outside=project_named(outside).pk if outside else None, **choices)
    result = run_here(record_training(project, order))
    if out:
        write_to_folder(project.reports.get(pk=result["report"]), out)
    print_result(result, as_json=as_json)


@click.command()
@project_option
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The CSV file to write.")
@json_option
def burden(project_name: str, out: Path, as_json: bool) -> None:
    """Write each scan's class, risk, label volumes and, in the chest, involvement and severity as a table."""
    project = open_project(project_name)
    from annotator.audit.models import Action
    from annotator.audit.recording import audit
    from annotator.diagnosis.scan_table import scan_table
    from annotator.jobs.kinds import TABULATE
    from annotator.jobs.queueing import record_job
    from annotator.spreadsheet import csv_bytes

    out.parent.mkdir(parents=True, exist_ok=True)
    result = run_here(record_job(TABULATE, project))
    out.write_bytes(csv_bytes(*scan_table(project)))
    audit(Action.EXPORTED, "Wrote the table of scans", project=project)
    print_result(result, as_json=as_json)
