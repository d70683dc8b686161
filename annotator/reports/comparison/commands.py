from typing import Any

import click

from annotator.command_line import json_option, print_result, project_option
from annotator.jobs.commands import run_here
from annotator.projects.commands import open_project
from models_zoo.catalogue import DESCRIPTIONS, offered_for
from models_zoo.networks.settings import MAX_TRAIN_SECONDS

COLUMNS = {
    "parameters": ("Parameters", ",.0f"),
    "steps": ("Steps", ".0f"),
    "seconds": ("Seconds", ".0f"),
    "seen_dice": ("Seen Dice", ".3f"),
    "unseen_dice": ("Unseen Dice", ".3f"),
}


@click.command()
@project_option
@click.option(
    "--model",
    "models",
    multiple=True,
    type=click.Choice(list(DESCRIPTIONS), case_sensitive=False),
    help="Repeat for each model. Default: all.",
)
@click.option("--layer", metavar="LAYER", help="Default: the first main layer.")
@click.option(
    "--seconds",
    type=click.FloatRange(1, MAX_TRAIN_SECONDS),
    help="For each model on each site. Default: the project's training time.",
)
@json_option
def compare(
    project_name: str, models: tuple[str, ...], layer: str | None, seconds: float | None, as_json: bool
) -> None:
    """Train models under one budget, and score them at seen and unseen sites."""
    project = open_project(project_name)
    from annotator.reports.chosen_layer import chosen_layer
    from annotator.reports.comparison.ordering import record_comparison

    chosen = chosen_layer(project, layer)
    job = record_comparison(project, chosen.name, models or offered_for(chosen), seconds or project.train_seconds)
    result = run_here(job)
    lines = [result["note"], "", *table(result["rows"], by_label=len(chosen.labels) > 1), "", result["summary"]]
    print_result(result | {"summary": "\n".join(lines)}, as_json=as_json)


def table(rows: list[dict[str, Any]], *, by_label: bool) -> list[str]:
    cells = [["Model", *(title for title, _ in COLUMNS.values())]]
    for row in rows:
        cells.append([row["model"], *figures_of(row)])
        for label in row["seen_label_dice"] | row["unseen_label_dice"] if by_label else ():
            dice = {f"{at}_dice": row[f"{at}_label_dice"].get(label) for at in ("seen", "unseen")}
            cells.append([f"  {label}"[:20], *[""] * (len(COLUMNS) - len(dice)), *figures_of(dice)])
    return [f"{name:20}" + "".join(f"{cell:>13}" for cell in figures) for name, *figures in cells]


def figures_of(row: dict[str, Any]) -> list[str]:
    return ["-" if row[key] is None else format(row[key], style) for key, (_, style) in COLUMNS.items() if key in row]
