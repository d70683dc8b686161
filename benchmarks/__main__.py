"""`./run bench NAME`: run the `measure()` of the module `benchmarks.NAME` and print what it returns."""

import json
import os
import platform
from importlib import import_module

import click

NAMES = [
    "accuracy",
    "anatomy",
    "diagnosis",
    "effort",
    "interfaces",
    "load",
    "peers",
    "prompts",
    "selection",
    "speed",
    "training",
    "updates",
    "viewer",
    "zoo",
]


@click.command()
@click.argument("name", type=click.Choice(NAMES))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def main(name: str, as_json: bool) -> None:
    """Measure the product, on the data in CONTOURLOOP_DATA."""
    figures = import_module(f"benchmarks.{name}").measure()
    figures["machine"] = {"cores": os.cpu_count(), "platform": platform.platform()}
    click.echo(json.dumps(figures, indent=None if as_json else 2))


main(prog_name="./run bench")
