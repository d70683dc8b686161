"""Beside MONAI Label: proposals, scribbles, and Dice after five minutes of training. One server runs at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

from benchmarks.datasets import covid_volumes
from benchmarks.fold_models import SECONDS, fold_models
from benchmarks.harness.installation import Installation
from benchmarks.own_installation import own_installation
from benchmarks.peers.monai_label import running_peer
from benchmarks.peers.trial import try_out
from benchmarks.places import scratch_folder
from benchmarks.stopwatch import shown
from models_zoo.example import Example
from models_zoo.networks.layer_model import LayerModel

FOLD = 0
SHIPPED_MODEL_PATIENCE_SECONDS = 45


def measure() -> dict[str, Any]:
    training = [case.example for case in covid_volumes() if case.fold != FOLD]
    held_out = [case.example for case in covid_volumes() if case.fold == FOLD]
    ours, untrained = try_ours(fold_models(FOLD), training[0], held_out)
    theirs = try_theirs(training, held_out)
    shipped_seconds = theirs["shipped_model_seconds"] or SHIPPED_MODEL_PATIENCE_SECONDS
    return {
        "proposal_speedup": theirs["proposal_seconds"] / ours["proposal_seconds"],
        "scribble_speedup": theirs["scribble_ms"] / ours["scribble_ms"],
        "scribble_speedup_without_a_model": theirs["scribble_ms"] / untrained["scribble_ms"],
        "proposal_speedup_over_shipped_model_at_least": (
            shipped_seconds / ours["proposal_seconds_by_case"][held_out[0].name]
        ),
        "train_seconds": SECONDS,
        "contourloop": ours,
        "contourloop_without_a_model": untrained,
        "monai_label": theirs,
    }


def try_ours(models: Mapping[str, LayerModel], warm_up: Example, held_out: Sequence[Example]) -> list[dict[str, Any]]:
    """With the models, and as a new project is before it has any."""
    with own_installation() as home, Installation(home) as installation:
        from benchmarks.peers.contourloop import ContourLoop

        installation.serve()
        projects = ContourLoop(installation.url, "trained", models), ContourLoop(installation.url, "untrained", {})
        return [try_out(project, warm_up, held_out) for project in projects]


def try_theirs(training: Sequence[Example], held_out: Sequence[Example]) -> dict[str, Any]:
    with scratch_folder() as folder, running_peer(folder, training, held_out) as peer:
        figures = shown({"training": peer.train(SECONDS)}) | try_out(peer, training[0], held_out)
        shipped_seconds = peer.shipped_model_seconds(held_out[0], SHIPPED_MODEL_PATIENCE_SECONDS)
        return figures | shown({"shipped_model_seconds": shipped_seconds})
