from functools import partial
from pathlib import Path
from typing import Any

import click

from annotator.command_line import (
    json_option,
    print_result,
    progress_bar,
    project_option,
)
from annotator.projects.commands import open_project
from imaging.progress import Progress
from imaging.writers.formats import FORMATS


@click.command()
@project_option
@click.option("--format", "format_name", type=click.Choice(list(FORMATS), case_sensitive=False))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new or empty folder.")
@click.option("--partly-confirmed", is_flag=True, help="Include unfinished scans, with the rest marked as ignore.")
@click.option("--layer", "layers", multiple=True, metavar="NAME", help="Only this layer, wherever it is finished.")
@click.option(
    "--manifest",
    "manifest_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Instead of --format: make this earlier export again.",
)
@json_option
def export(
    project_name: str,
    format_name: str,
    out: Path,
    partly_confirmed: bool,
    layers: tuple[str, ...],
    manifest_path: Path | None,
    as_json: bool,
) -> None:
    """Write a project's confirmed masks, their scans and a manifest."""
    if bool(format_name) == bool(manifest_path) or (manifest_path and (partly_confirmed or layers)):
        raise click.UsageError("Give --format, or else only the --manifest of an export to make again.")
    project = open_project(project_name)
    from annotator.exports.manifest import Manifest, plan_export
    from annotator.exports.reproducing import read_manifest, require_same_files
    from annotator.exports.writing import export_to_folder, summarise
    from annotator.scans.damage import left_out_sentence, without_damaged_scans

    def write(plan: Manifest, progress: Progress) -> dict[str, Any]:
        manifest = export_to_folder(project, plan, out, progress)
        summary = summarise(manifest)
        if manifest_path:
            require_same_files(plan, manifest)
            summary += " Every file has the manifest's checksum."
        return {"summary": summary} | manifest

    with progress_bar() as show:
        if manifest_path:
            result = write(read_manifest(manifest_path), show)
        else:
            plan = partial(plan_export, project, format_name, partly_confirmed, layers)
            result = without_damaged_scans(project, lambda: write(plan(), show), show)
    print_result(result, as_json=as_json)
    if "damaged_scans" in result and result["left_out"]["damaged"]:
        raise click.ClickException(f"The export is written. {left_out_sentence(result['damaged_scans'])}")
