import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from annotator.command_line import json_option, print_result, progress_bar, project_option
from annotator.iterations.model_commands import choices_of
from annotator.jobs.commands import run_here
from annotator.picture_options import picture_options, sequence_options
from annotator.projects.commands import open_project
from imaging.errors import InputError
from imaging.layers import PRESETS, preset
from models_zoo.classical.methods import METHODS
from models_zoo.networks.settings import MAX_TRAIN_SECONDS

if TYPE_CHECKING:
    from imaging.readers.found import PictureOptions


@click.command()
@project_option
@click.option(
    "--seconds",
    type=click.FloatRange(1, MAX_TRAIN_SECONDS),
    help="The training time of all its models together. Default: the project's setting.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="[LAYER=]NAME",
    help="The model for this and later iterations; `contourloop model list` names them. Default: the project's.",
)
@json_option
def train(project_name: str, seconds: float | None, models: tuple[str, ...], as_json: bool) -> None:
    """Run one iteration on the project's confirmed slices."""
    project = open_project(project_name)
    from annotator.iterations.checkpoints import checkpoint_path
    from annotator.iterations.scheduling import record_iteration
    from annotator.jobs.kinds import TRAIN
    from annotator.jobs.recovery import make_way

    make_way(TRAIN, project)
    job = record_iteration(project, seconds=seconds, models=choices_of(project, models))
    try:
        print_result(run_here(job), as_json=as_json)
    except click.ClickException as error:
        if job.state == job.State.CANCELLED and checkpoint_path(project).exists():
            hint = "If nothing changes meanwhile, the same command goes on from its last checkpoint."
            raise click.ClickException(f"{error.message} {hint}") from error
        raise


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--project", "project_name", metavar="NAME", help="Use its models and labels, not the classical methods.")
@click.option("--labels", type=click.Choice(list(PRESETS), case_sensitive=False), help="Without a project: the preset.")
@click.option("--model", type=click.Choice(list(METHODS), case_sensitive=False), help="The classical method to use.")
@click.option(
    "--prompts",
    metavar="FILE.csv",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Outline the objects in this table: case, label, x, y, z and, for a box, x2, y2, z2, in LPS millimetres.",
)
@sequence_options
@picture_options
@json_option
def segment(
    paths: tuple[Path, ...],
    out: Path,
    project_name: str | None,
    labels: str | None,
    model: str | None,
    prompts: Path | None,
    sequences: tuple[str, ...],
    modality: str | None,
    pictures: "PictureOptions",
    as_json: bool,
) -> None:
    """Write proposed masks to DIR/LAYER/NAME.nii.gz. With --prompts, LAYER is `objects`."""
    from annotator.iterations.segmenting import segment_files
    from imaging.readers.sequence_names import SequenceChoice
    from models_zoo.pipeline import Pipeline
    from models_zoo.proposer import Classical

    choice = SequenceChoice.from_options(sequences, modality)
    if prompts and (project_name or labels or model):
        raise InputError("--prompts needs no project, labels or model; leave out --project, --labels and --model.")
    if prompts:
        from annotator.iterations.prompted_segmenting import segment_prompted

        # Django's settings would make an installation, which this has no need of.
        folder = os.environ.get("CONTOURLOOP_ENCODER_WEIGHTS")
        run = partial(segment_prompted, paths, out, prompts, Path(folder) if folder else None)
    elif project_name is None:
        layers = preset(labels or "covid")
        pipeline = Pipeline(layers, {layer.name: Classical(model) for layer in layers} if model else {})
        run = partial(segment_files, paths, out, pipeline)
    elif labels or model:
        raise InputError("A project has its own labels and models; leave out --labels and --model, or --project.")
    else:
        project = open_project(project_name)
        from annotator.iterations.in_use import pipeline_of
        from annotator.scans.sequence_choices import choice_for

        run, choice = partial(segment_files, paths, out, pipeline_of(project)), choice_for(project, choice)
    with progress_bar() as progress:
        result = run(pictures=pictures, progress=progress, sequences=choice)
    print_result(result, as_json=as_json)
    if failed := [skipped for skipped in result["skipped"] if skipped["failed"]]:
        raise InputError(f"{failed[0]['path']} was not segmented. {failed[0]['reason']}")
