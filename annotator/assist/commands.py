from pathlib import Path

import click

from annotator.command_line import json_option, print_result, progress_bar, project_option
from annotator.projects.commands import open_project
from imaging.layers import main_layers


@click.command()
@project_option
@click.option(
    "--test",
    "folder",
    required=True,
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Scans in DIR/images, and their reference masks under the same names in DIR/LAYER.",
)
@click.option("--layer", help="The layer to finish; by default the first that a scan needs to be finished.")
@json_option
def simulate(project_name: str, folder: Path, layer: str | None, as_json: bool) -> None:
    """Count a simulated reader's effort to finish some scans, starting from the project's proposals.

    Nothing in the project changes.
    """
    project = open_project(project_name)
    from annotator.assist.simulating import simulate_folder

    chosen = project.layer(layer) if layer else main_layers(project.layers)[0]
    with progress_bar() as progress:
        result = simulate_folder(project, folder, chosen, progress)
    print_result(result, as_json=as_json)
