"""Whether better proposals are better: a simulated reader confirms slices in many orders, and takes every offer.

No model has seen the patient that it proposes for, but the limits on updates were chosen on these same scans.
"""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from active_learning.in_scan.open_scan import OpenScan
from active_learning.simulation import updates
from active_learning.simulation.click_trials import labelled_slices
from active_learning.simulation.updates import Outcome, Rounds, harmful_share, take_updates, through_labels
from active_learning.simulation.ways import start_from
from benchmarks.datasets import FOLDS, WITHOUT_LESIONS, covid_volumes
from benchmarks.fold_models import LAYERS, fold_models
from benchmarks.selection.workers import side_by_side
from imaging.layers import LESIONS
from imaging.masks import Mask
from models_zoo.pipeline import Pipeline

LAYER = next(layer for layer in LAYERS if layer.name == LESIONS)
MIDDLE = ([0.5], [0.25, 0.75])

Trials = Mapping[str, list[Outcome]]


def measure() -> dict[str, Any]:
    for fold in FOLDS:
        fold_models(fold)  # Any training gets the machine to itself.
    began, names = time.monotonic(), sorted({case.example.name for case in covid_volumes()} - {WITHOUT_LESIONS})
    calls = ([partial(trials, name, with_model=with_model) for name in names] for with_model in (False, True))
    ways = {
        way: dict(zip(names, found, strict=True))
        for way, found in zip(("without_model", "with_model"), side_by_side("Updates", *calls), strict=True)
    }
    sweeps = (outcome for scans in ways.values() for each in scans.values() for outcome in each["head_to_feet"])
    return {
        "harmful_updates": harmful_share(sweeps),
        "updates": {way: figures(scans) for way, scans in ways.items()},
        "updates_seconds": round(time.monotonic() - began),
    }


def trials(name: str, *, with_model: bool) -> Trials:
    case = next(case for case in covid_volumes() if case.example.name == name)
    volume, truth = case.example.volume(), case.example.truth(LESIONS)
    assert truth is not None
    start = start_from(Pipeline(LAYERS, fold_models(case.fold) if with_model else None), volume, LAYER)
    helper = OpenScan(volume, LAYER, lambda: start, start.model)
    return read_in_every_order(helper, start.mask, truth)


def read_in_every_order(helper: OpenScan, proposal: Mask, truth: Mask) -> Trials:
    labelled = labelled_slices(truth)
    by_area = np.argsort(-np.count_nonzero(proposal, axis=(1, 2)), kind="stable").tolist()
    shuffled = np.random.default_rng(len(labelled)).permutation(np.arange(labelled[0], labelled[-1] + 1)).tolist()
    orders: dict[str, Rounds] = {
        "head_to_feet": updates.head_to_feet(truth),
        "feet_to_head": updates.feet_to_head(truth, 3),
        "top_first": through_labels(truth, [0.05]),
        "bottom_first": through_labels(truth, [0.95]),
        "middle": through_labels(truth, *MIDDLE),
        "random": [[index] for index in shuffled[:2]],
        # Those with the most false findings, from which there is most to learn wrongly.
        "empty_first": [[index for index in by_area if index not in labelled][:2]],
    }
    slips: dict[str, Callable[[Mask], Mask]] = {
        "eroded": updates.eroded,
        "dilated": updates.dilated,
        "lesion_missed": updates.without_smallest,
    }
    return {name: take_updates(helper, proposal, truth, rounds) for name, rounds in orders.items()} | {
        name: take_updates(helper, proposal, truth, through_labels(truth, [0.4]), slip) for name, slip in slips.items()
    }


def figures(scans: Mapping[str, Trials]) -> dict[str, Any]:
    """Gains are in the untouched slices' Dice, from that of the proposal."""
    middle = np.mean([[each.after - each.proposal for each in scan["middle"]] for scan in scans.values()], axis=0)
    orders = next(iter(scans.values()))
    return {
        **counts([outcome for scan in scans.values() for outcomes in scan.values() for outcome in outcomes]),
        "gain_from_1_middle_slice": round(float(middle[0]), 4),
        "gain_from_3_middle_slices": round(float(middle[1]), 4),
        "by_order": {
            order: counts([outcome for scan in scans.values() for outcome in scan[order]]) for order in orders
        },
    }


def counts(outcomes: list[Outcome]) -> dict[str, Any]:
    changes = [outcome.after - outcome.before for outcome in outcomes if outcome.offered]
    return {
        "requests": len(outcomes),
        "offers": len(changes),
        "harmful": harmful_share(outcomes),
        "mean_gain": round(float(np.mean(changes)), 4) if changes else None,
        "worst_gain": round(min(changes), 4) if changes else None,
    }
