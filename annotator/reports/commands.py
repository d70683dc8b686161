from pathlib import Path
from typing import Any

import click

from annotator.command_line import json_option, print_result, project_option
from annotator.jobs.commands import run_here
from annotator.picture_options import layer_and_path
from annotator.projects.commands import open_project

SECONDS = click.FloatRange(min=1, max=3600)


@click.command()
@project_option
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write to.")
@click.option(
    "--iteration", type=click.IntRange(min=0), help="Evaluate this iteration's models; 0 is the classical methods."
)
@click.option("--masks", type=layer_and_path, multiple=True, metavar="LAYER=PATH", help="Evaluate outside masks.")
@click.option("--map", "rules", multiple=True, metavar="[LAYER:]FROM=TO", help="What an outside mask's value means.")
@click.option("--readers", nargs=2, metavar="NAME REFERENCE", help="Evaluate one reader against another.")
@click.option("--split", type=click.Choice(["test", "validation", "train", "all"]), help="By default, test if any.")
@click.option("--site-seconds", type=SECONDS, help="Also train a model on each site for this long, and test it on all.")
@json_option
def report(project_name: str, out: Path, masks: list[tuple[str, Path]], as_json: bool, **choices: Any) -> None:
    """Write a validation report, by default of the models in use."""
    project = open_project(project_name)
    from annotator.reports.validation.ordering import Order, record_report, sealed_paths
    from annotator.reports.validation.storing import PAGE, write_to_folder

    out.mkdir(parents=True, exist_ok=True)
    job = record_report(project, Order(paths=sealed_paths(project, masks), **choices))
    result = run_here(job)
    write_to_folder(project.reports.get(job=job), out)
    print_result(
        result | {"summary": f"{result['summary']}\nWrote {out / PAGE}.", "page": str(out / PAGE)}, as_json=as_json
    )


@click.command()
@project_option
@click.option("--iterations", type=click.IntRange(1, 20), default=5, show_default=True)
@click.option("--seconds", type=SECONDS, help="Training time for each iteration; by default the project's.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Decides the order of the scans.")
@json_option
def study(project_name: str, iterations: int, seconds: float | None, seed: int, as_json: bool) -> None:
    """Replay the loop with a simulated reader, in a new project, from this one's finished masks."""
    project = open_project(project_name)
    from annotator.reports.study.planning import record_study

    job = record_study(project, iterations=iterations, seconds=seconds, seed=seed)
    print_result(run_here(job), as_json=as_json)
