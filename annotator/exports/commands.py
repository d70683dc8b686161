from pathlib import Path

import click

from annotator.cli.support import json_option, open_installation, print_result, progress_bar, project_option
from imaging.writers.formats import FORMATS


@click.command()
@project_option
@click.option("--format", "format_name", type=click.Choice(list(FORMATS), case_sensitive=False), required=True)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new or empty folder.")
@click.option("--partly-confirmed", is_flag=True, help="Include unfinished scans, with the rest marked as ignore.")
@json_option
def export(project_name: str, format_name: str, out: Path, partly_confirmed: bool, as_json: bool) -> None:
    """Write a project's confirmed masks, their scans and a manifest."""
    open_installation()
    from annotator.exports.manifest import plan_export
    from annotator.exports.writing import export_to_folder, summarise
    from annotator.projects.services import project_named

    project = project_named(project_name)
    plan = plan_export(project, format_name, partly_confirmed=partly_confirmed)
    with progress_bar() as show:
        manifest = export_to_folder(project, plan, out, show)
    print_result({"summary": summarise(manifest)} | manifest, as_json=as_json)
