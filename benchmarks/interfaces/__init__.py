"""Every page and GET endpoint and the main writes, on a usual project and a tenfold one; and the commands."""

from typing import Any

import click

from benchmarks.harness.installation import Installation
from benchmarks.interfaces.commands import time_commands
from benchmarks.interfaces.sizes import SIZES
from benchmarks.places import scratch_folder

SLOWEST = 10


def compare(usual: dict[str, Any], tenfold: dict[str, Any]) -> dict[str, Any]:
    """Each figure is a pair: on the usual project, and on the larger one."""
    pairs = {name: {key: [usual[name][key], value] for key, value in run.items()} for name, run in tenfold.items()}
    refused = {name: pair["status"] for name, pair in pairs.items() if max(pair["status"]) >= 400}
    timed = {
        name: {"ms": pair["ms"], "queries": pair["queries"]} for name, pair in pairs.items() if name not in refused
    }
    by_time = sorted(timed, key=lambda name: -timed[name]["ms"][1])
    return {
        "requests_timed": len(timed),
        "slowest": {name: timed[name]["ms"] for name in by_time[:SLOWEST]},
        "queries_grow": {name: run["queries"] for name, run in timed.items() if run["queries"][1] > run["queries"][0]},
        "refused": refused,
        "requests": timed,
    }


def measure() -> dict[str, Any]:
    with scratch_folder() as folder:
        runs = {}
        for name in SIZES:
            click.echo(f"Timing requests on the {name} project.", err=True)
            runs[name] = Installation(folder / name).call("benchmarks.interfaces.stopwatch:time_named_size", name)
        click.echo("Timing commands.", err=True)
        commands = time_commands(folder)
    return commands | compare(**runs) | {"sizes": {name: size._asdict() for name, size in SIZES.items()}}
