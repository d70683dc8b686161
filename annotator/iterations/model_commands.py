"""`contourloop model`: a project's models and their versions."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from annotator.command_line import json_option, print_result, project_option
from annotator.jobs.commands import run_here
from annotator.projects.commands import open_project
from imaging.errors import InputError
from models_zoo.catalogue import DESCRIPTIONS

if TYPE_CHECKING:
    from annotator.iterations.models import ModelVersion
    from annotator.projects.models import Project

layer_option = click.option("--layer", required=True, metavar="LAYER")


def choices_of(project: "Project", words: tuple[str, ...]) -> dict[str, str]:
    """Each word is LAYER=NAME, or a NAME for every layer that no other word names."""
    pairs = [word.lower().rpartition("=") for word in words]
    for_all = {layer.name: name for named, _, name in pairs if not named for layer in project.layers}
    return for_all | {layer: name for layer, _, name in pairs if layer}


def version_of(project: "Project", layer: str, iteration: int | None) -> "ModelVersion":
    versions = project.model_versions.filter(layer=project.layer(layer).id)
    found = versions.filter(active=True) if iteration is None else versions.filter(iteration__number=iteration)
    if version := found.first():
        return version
    raise InputError(
        f"No {layer} model is in use." if iteration is None else f"Iteration {iteration} made no {layer} model."
    )


@click.group()
def model() -> None:
    """List, choose, roll back, export and import models."""


@model.command("list")
@click.option("--project", "project_name", metavar="NAME", help="List its versions, not the zoo.")
@json_option
def list_(project_name: str | None, as_json: bool) -> None:
    """List the zoo, or a project's iterations."""
    if project_name is None:
        summary = "\n".join(f"{name:20} {words}" for name, words in DESCRIPTIONS.items())
        return print_result({"models": DESCRIPTIONS, "summary": summary}, as_json=as_json)
    project = open_project(project_name)
    from annotator.iterations.summary import describe_choices, describe_in_use, describe_iteration, iterations_of

    iterations = [describe_iteration(each) for each in iterations_of(project)]
    summary = "\n\n".join([describe_choices(project), *(each.pop("summary") for each in iterations)])
    print_result(
        {
            "models": project.model_names,
            "in_use": describe_in_use(project),
            "iterations": iterations,
            "summary": summary,
        },
        as_json=as_json,
    )


@model.command()
@project_option
@click.argument("choices", nargs=-1, required=True, metavar="[LAYER=]NAME...")
@json_option
def choose(project_name: str, choices: tuple[str, ...], as_json: bool) -> None:
    """Set the network that iterations train for a layer, or a classical method instead."""
    project = open_project(project_name)
    from annotator.iterations import choosing
    from annotator.iterations.summary import describe_choices

    project = choosing.choose(project, choices_of(project, choices))
    print_result({"models": project.model_names, "summary": describe_choices(project)}, as_json=as_json)


@model.command()
@project_option
@layer_option
@click.option("--iteration", required=True, type=click.IntRange(1, 2**31))
@json_option
def use(project_name: str, layer: str, iteration: int, as_json: bool) -> None:
    """Put an iteration's model to use, for instance to roll back."""
    version = version_of(open_project(project_name), layer, iteration)
    from annotator.iterations.choosing import activate

    activate(version)
    print_result({"summary": f"The {version.layer.name} model of iteration {iteration} is in use."}, as_json=as_json)


@model.command()
@project_option
@layer_option
@click.option("--iteration", type=click.IntRange(1, 2**31), help="Default: the model in use.")
@click.option("--out", required=True, metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@json_option
def export(project_name: str, layer: str, iteration: int | None, out: Path, as_json: bool) -> None:
    """Write a model as a zip of safetensors and JSON."""
    version = version_of(open_project(project_name), layer, iteration)
    from annotator.iterations.transfer import file_name, write_model

    path = out / file_name(version)
    out.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        write_model(version, file)
    print_result({"file": str(path), "summary": f"Wrote {path}."}, as_json=as_json)


@model.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@project_option
@json_option
def import_(file: Path, project_name: str, as_json: bool) -> None:
    """Take in an exported model. It is used unless it is measured, and found no better than what is in use."""
    project = open_project(project_name)
    from annotator.iterations.transfer import record_import

    print_result(run_here(record_import(project, file)), as_json=as_json)
