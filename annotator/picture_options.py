"""The command-line options for reading scans, which several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

EXISTING = click.Path(exists=True, path_type=Path)


def layer_and_path(text: str) -> tuple[str, Path]:
    layer, equals, path = text.partition("=")
    if not (layer and equals and path):
        raise ValueError("give it as LAYER=PATH, such as lesions=masks/.")
    return layer, EXISTING.convert(Path(path).expanduser(), None, None)


def numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in text.split(","))
    except ValueError:
        raise ValueError(f"{text!r} is not numbers separated by commas.") from None


def picture_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say what pictures cannot, and hand them to the command as one argument, `pictures`."""

    @click.option("--spacing", type=numbers, metavar="X,Y,Z", help="Pictures' spacing in mm; Z rises towards the head.")
    @click.option("--origin", type=numbers, metavar="X,Y,Z", help="LPS position of the first picture's first pixel.")
    @click.option("--hu-offset", type=float, metavar="N", help="What was added to the Hounsfield units, such as 1024.")
    @click.option(
        "--pictures",
        "kind",
        type=click.Choice(["stack", "slices", "xrays"]),
        help="What a folder of pictures is. Left out, it is a stack if neighbouring pictures look alike.",
    )
    @wraps(command)
    def with_pictures(*, spacing: Any, origin: Any, hu_offset: float | None, kind: str | None, **others: Any) -> None:
        from imaging.readers.found import PictureKind, PictureOptions

        command(pictures=PictureOptions(spacing, origin, hu_offset, PictureKind(kind) if kind else None), **others)

    return with_pictures


def sequence_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `sequences` and `modality`, for `SequenceChoice.from_options`."""
    which = click.option(
        "--sequence",
        "sequences",
        multiple=True,
        metavar="NAME=SOURCE",
        help="Which series description or ending of a file's name is this sequence; * stands for any text.",
    )
    modality = click.option(
        "--modality", type=click.Choice(["CT", "MR"], case_sensitive=False), help="Of files that do not state theirs."
    )
    return which(modality(command))
