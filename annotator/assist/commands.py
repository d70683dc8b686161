from pathlib import Path

import click

from annotator.command_line import json_option, print_result, progress_bar, project_option
from annotator.projects.commands import open_project
from imaging.layers import LESIONS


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
@click.option("--layer", default=LESIONS, show_default=True, help="The layer to finish.")
@json_option
def simulate(project_name: str, folder: Path, layer: str, as_json: bool) -> None:
    """Count a simulated reader's effort to finish some scans, starting from the project's model.

    Nothing in the project changes.
    """
    project = open_project(project_name)
    from annotator.assist.simulating import simulate_folder

    with progress_bar() as progress:
        result = simulate_folder(project, folder, project.layer(layer), progress)
    print_result(result, as_json=as_json)
