from pathlib import Path
from typing import TYPE_CHECKING

import click

from annotator.cli.support import json_option, open_installation, print_result, progress_bar, project_option, run_here
from annotator.imports.options import picture_options
from imaging.errors import InputError
from imaging.layers import PRESETS, preset
from models_zoo.architectures import ARCHITECTURES

if TYPE_CHECKING:
    from imaging.readers.found import PictureOptions


@click.command()
@project_option
@click.option(
    "--seconds",
    type=click.FloatRange(1, 24 * 3600),
    help="The training time of all its models together. Default: the project's setting.",
)
@click.option("--model", type=click.Choice(list(ARCHITECTURES), case_sensitive=False), default="fast")
@json_option
def train(project_name: str, seconds: float | None, model: str, as_json: bool) -> None:
    """Run one iteration on the project's confirmed slices."""
    open_installation()
    from annotator.iterations.scheduling import record_iteration
    from annotator.jobs.kinds import TRAIN
    from annotator.jobs.recovery import make_way
    from annotator.projects.services import project_named

    project = project_named(project_name)
    make_way(TRAIN, project)
    print_result(run_here(record_iteration(project, seconds=seconds, architecture=model)), as_json=as_json)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--project", "project_name", metavar="NAME", help="Use its models and labels, not the classical methods.")
@click.option("--labels", type=click.Choice(list(PRESETS), case_sensitive=False), help="Without a project: the preset.")
@picture_options
@json_option
def segment(
    paths: tuple[Path, ...],
    out: Path,
    project_name: str | None,
    labels: str | None,
    pictures: "PictureOptions",
    as_json: bool,
) -> None:
    """Write proposed masks to DIR/LAYER/NAME.nii.gz."""
    from annotator.iterations.segmenting import segment_files

    layers, models = preset(labels or "covid"), {}
    if project_name is not None:
        if labels:
            raise InputError("A project has its own labels; leave out --labels or --project.")
        open_installation()
        from annotator.iterations.versions import active_versions, load_models
        from annotator.projects.services import project_named

        project = project_named(project_name)
        layers, models = project.layers, load_models(active_versions(project))
    with progress_bar() as progress:
        result = segment_files(paths, out, layers, models, pictures=pictures, progress=progress)
    print_result(result, as_json=as_json)
    if failed := [skipped for skipped in result["skipped"] if skipped["failed"]]:
        raise InputError(f"{failed[0]['path']} was not segmented. {failed[0]['reason']}")
