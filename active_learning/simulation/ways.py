"""The effort that each way of working costs the simulated reader."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from active_learning.in_scan.open_scan import OpenScan
from active_learning.in_scan.prior import Start
from active_learning.simulation.click_trials import click_figures, dice_by_click, labelled_slices
from active_learning.simulation.effort import Effort
from active_learning.simulation.simulated_reader import GOALS, SimulatedReading, clicked
from active_learning.simulation.updates import Outcome, harmful_share, head_to_feet, take_updates
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import IGNORE
from imaging.progress import Progress
from imaging.volume import Volume
from models_zoo.example import Example
from models_zoo.networks.layer_model import LayerModel
from models_zoo.pipeline import Pipeline

WAYS = ("from_nothing", "fixed_proposal", "ranking_alone", "full_loop")
HEADLINE_GOAL = 0.90
TYPICAL_SLICES = 150
# Dice says nothing about a reference as small as this.
SMALLEST_ML = 0.5


@dataclass(frozen=True)
class SimulatedScan:
    """What was counted on one scan. `reached` is by way of working, then goal; `click_trials` is by slice.

    `updates` are from a reading of their own, head to feet.
    """

    name: str
    slices: int
    reached: dict[str, dict[float, Effort]]
    estimates: list[tuple[float, float]]
    learning_seconds: list[float]
    click_trials: dict[int, list[float]]
    updates: list[Outcome]


def simulate(
    examples: Sequence[Example],
    pipeline: Pipeline,
    layer: Layer,
    on_progress: Progress = lambda fraction, message: None,
) -> dict[str, Any]:
    """Let the simulated reader finish each scan in every way, starting from its proposal, and sum up the counts."""
    scans, skipped = [], []
    for done, example in enumerate(examples):

        def report(way: str, fraction: float = done / len(examples), number: int = done + 1) -> None:
            on_progress(fraction, f"Simulating scan {number} of {len(examples)}: {way.replace('_', ' ')}")

        if scan := simulate_scan(example, pipeline, layer, report):
            scans.append(scan)
        else:
            skipped.append(example.name)
    if not scans:
        raise InputError(f"None of the scans has a reference mask with at least {SMALLEST_ML} ml of {layer.name}.")
    return summary(scans) | {"skipped": skipped}


def start_from(pipeline: Pipeline, volume: Volume, layer: Layer) -> Start:
    """What a reading of this scan would begin from."""
    found = pipeline.run(volume, {layer.name, layer.within} & pipeline.layers.keys())
    proposer, container = pipeline.proposers[layer.name], found.get(layer.within)
    model = proposer if isinstance(proposer, LayerModel) else None
    return Start(found[layer.name].mask, model, container.mask if container else None)


def simulate_scan(
    example: Example, pipeline: Pipeline, layer: Layer, report: Callable[[str], None] = lambda way: None
) -> SimulatedScan | None:
    """None if the scan has no reference to speak of."""
    volume, truth = example.volume(), example.truth(layer.name)
    if truth is None or ((truth != 0) & (truth != IGNORE)).sum(axis=(1, 2)) @ volume.grid.voxel_ml < SMALLEST_ML:
        return None
    if strangers := sorted(set(np.unique(truth).tolist()) - {0, IGNORE, *layer.values}):
        raise InputError(f"A reference mask holds the label {strangers[0]}, which the layer {layer.name} lacks.")
    start = start_from(pipeline, volume, layer)
    proposal, helper, reached = start.mask, OpenScan(volume, layer, lambda: start, start.model), {}
    trials = {
        index: dice_by_click(proposal[index], clicked(helper, proposal[index], truth[index], index), truth[index])
        for index in labelled_slices(truth)
    }
    # The full loop comes last, because it changes what the helper believes.
    for way in WAYS:
        marks = np.zeros_like(proposal) if way == "from_nothing" else proposal.copy()
        reading = SimulatedReading(marks, truth, volume.grid.spacing_mm[1:], lambda way=way: report(way))  # type: ignore[misc]
        if way in ("from_nothing", "fixed_proposal"):
            reading.in_anatomical_order(helper if way == "fixed_proposal" else None)
        else:
            reading.guided(helper, learning=way == "full_loop")
        reached[way] = reading.reached
    report("head_to_feet")
    updates = take_updates(helper, proposal, truth, head_to_feet(truth))
    return SimulatedScan(
        example.name, len(truth), reached, reading.estimates, reading.learning_seconds, trials, updates
    )


def summary(scans: Sequence[SimulatedScan]) -> dict[str, Any]:
    """Efforts are summed over the scans. A figure that these scans cannot give is None."""
    effort = {way: {goal: sum((s.reached[way][goal] for s in scans), Effort()) for goal in GOALS} for way in WAYS}
    fixed, guided = (effort[way][HEADLINE_GOAL].slices for way in ("fixed_proposal", "full_loop"))
    clicks = click_figures(trial for scan in scans for trial in scan.click_trials.values())
    return {
        "simulated": True,
        "slices_saved": round(fixed / guided, 3) if guided else None,
        "dice_at_3_clicks": clicks["dice_at_3_clicks"],
        "harmful_updates": harmful_share(outcome for scan in scans for outcome in scan.updates),
        **_learning_time(scans),
        **_estimate_errors(scans),
        "clicks": clicks,
        "effort": {
            way: {f"{goal:.2f}": {key: round(n) for key, n in asdict(spent).items()} for goal, spent in goals.items()}
            for way, goals in effort.items()
        },
        "scans": [
            {
                "name": scan.name,
                "first_dice": round(scan.estimates[0][1], 4),
                "slices_to_0.90": {way: scan.reached[way][HEADLINE_GOAL].slices for way in WAYS},
            }
            for scan in scans
        ],
    }


def _learning_time(scans: Sequence[SimulatedScan]) -> dict[str, float | None]:
    """The median on the scans that are nearest to the typical length."""
    lengths = [scan.slices for scan in scans if scan.learning_seconds]
    length = min(lengths, key=lambda slices: abs(slices - TYPICAL_SLICES), default=None)
    seconds = [each for scan in scans if scan.slices == length for each in scan.learning_seconds]
    return {"adapt_seconds": round(float(np.median(seconds)), 3) if seconds else None, "adapt_scan_slices": length}


def _estimate_errors(scans: Sequence[SimulatedScan]) -> dict[str, Any]:
    """Each scan counts once, however many slices it took."""
    errors = [np.subtract(*np.transpose(scan.estimates)) for scan in scans]
    stops = [next((true for said, true in scan.estimates if said >= HEADLINE_GOAL), None) for scan in scans]
    at_stop = [true for true in stops if true is not None]
    return {
        "dice_when_estimate_says_0.90": round(float(np.mean(at_stop)), 4) if at_stop else None,
        "lowest_dice_when_estimate_says_0.90": round(min(at_stop), 4) if at_stop else None,
        "estimate_mean_absolute_error": round(float(np.mean([np.abs(each).mean() for each in errors])), 4),
        "estimate_mean_absolute_error_at_start": round(float(np.mean([abs(each[0]) for each in errors])), 4),
        "estimate_bias": round(float(np.mean([each.mean() for each in errors])), 4),
    }
