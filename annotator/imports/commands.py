import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from annotator.command_line import json_option, progress_bar, project_option
from annotator.picture_options import EXISTING, layer_and_path, numbers, picture_options, sequence_options
from annotator.projects.commands import find_project

if TYPE_CHECKING:
    from imaging.readers.found import PictureOptions


def show(result: dict[str, Any], lines: Iterable[str], *, as_json: bool) -> None:
    """File names and headers are anyone's text, so control characters are kept from the terminal."""
    printable = ("".join(char if char.isprintable() else "?" for char in line) for line in lines)
    click.echo(json.dumps(result) if as_json else "\n".join(printable))


@click.command()
@click.argument("paths", nargs=-1, required=True, type=EXISTING, metavar="PATH...")
@click.option("--probe", "probes", type=numbers, multiple=True, metavar="X,Y,Z", help="Read the value at an LPS point.")
@sequence_options
@picture_options
@json_option
def inspect(
    paths: list[Path],
    probes: list[tuple[float, ...]],
    sequences: list[str],
    modality: str | None,
    pictures: "PictureOptions",
    as_json: bool,
) -> None:
    """Describe the scans and masks in some files, storing nothing."""
    from annotator.imports.inspecting import inspect_paths
    from annotator.imports.printing import inspection_lines
    from imaging.readers.sequence_names import SequenceChoice

    with progress_bar() as progress:
        result = inspect_paths(paths, probes, pictures, SequenceChoice.from_options(sequences, modality), progress)
    show(result, inspection_lines(result), as_json=as_json)


@click.command("import")
@click.argument("paths", nargs=-1, type=EXISTING, metavar="PATH...")
@project_option
@click.option("--labels", metavar="PRESET|FILE", help="A new project's labels: a preset, or nnU-Net's dataset.json.")
@click.option("--masks", type=layer_and_path, multiple=True, metavar="LAYER=PATH", help="Masks for one layer.")
@click.option("--map", "rules", multiple=True, metavar="[LAYER:]FROM=TO", help="What a value, segment or file means.")
@click.option("--pair", "pairs", multiple=True, metavar="MASK=SCAN", help="Say whose a mask is; none leaves it out.")
@click.option("--as-proposals", is_flag=True, help="Have readers check the masks, rather than count them as confirmed.")
@click.option("--replace", is_flag=True, help="Let the masks take the place of those that are confirmed.")
@click.option("--dry-run", is_flag=True, help="Show each mask's scan, label and what it would replace; store nothing.")
@click.option("--cases", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The case table.")
@click.option("--series", multiple=True, metavar="all|NAME", help="Import these rather than each study's lung series.")
@click.option("--keep-identifiers", is_flag=True, help="Create the project as one that does not de-identify DICOM.")
@click.option("--hide-file-names", is_flag=True, help="Create the project as one that gives every scan a pseudonym.")
@sequence_options
@picture_options
@json_option
def import_(as_json: bool, **request: Any) -> None:
    """Import scans, masks and a case table, creating the project if need be."""
    if not (request["paths"] or request["masks"] or request["cases"]):
        raise click.UsageError("Give a PATH to import, or --masks or --cases for scans already imported.")
    find_project(request["project_name"])
    from annotator.imports.command_import import CommandImport
    from annotator.imports.printing import import_lines

    with progress_bar() as progress:
        report, failure = CommandImport(**request).run(progress)
    result = report.to_json()
    show(result, import_lines(result), as_json=as_json)
    if failure:
        raise click.ClickException(failure)
