"""Keeping the weights that did best on validation scans, in case a long training goes on to overfit."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from models_zoo.networks.inference import probabilities
from models_zoo.networks.unet import folded
from models_zoo.training.plan import TrainingPlan
from models_zoo.training.slice_bank import SliceBank

# Earlier weights must lead by more than chance would, or the last ones, which have learned most, are kept.
LEAD = 0.005


def dice_on(bank: SliceBank, segmenter: nn.Module) -> float:
    """The mean over scans and their labels, on the confirmed pixels at the network's own size, without cleaning."""
    network, scores = folded(segmenter), []
    for scan in bank.scans:
        known = scan.soft_labels.sum(dim=1, keepdim=True).gt(127) & ~scan.unreviewed[..., None, None]
        found = (probabilities(network, scan.images, scan.stacks) > 0.5) & known
        wanted = (scan.soft_labels[:, 1:] > 127) & known
        both, either = ((x & y).sum(dim=(0, 2, 3)) for x, y in ((found, wanted), (found | wanted, known)))
        if either.any():
            scores.append(float(torch.nanmean(2 * both / (both + either))))
    return float(np.mean(scores or [0]))


def remember_if_best(plan: TrainingPlan, segmenter: nn.Module, validation: SliceBank, fraction: float) -> None:
    dice = dice_on(validation, segmenter)
    if plan.best is None or dice > plan.best.record["dice"]:
        plan.best = replace(plan.model(dice=dice, fraction=fraction), segmenter=copy.deepcopy(segmenter))  # type: ignore[arg-type]


def return_to_best(plan: TrainingPlan, validation: SliceBank) -> None:
    best, plan.best = plan.best, None
    if best is None:
        return
    dice, last = (dice_on(validation, segmenter) for segmenter in (best.segmenter, plan.segmenter))
    if dice > last + LEAD:
        plan.segmenter = best.segmenter
        plan.notes.append(
            f"The weights from {best.record['fraction']:.0%} of the training were kept: on validation slices their "
            f"Dice was {dice:.3f}, and that of the last ones {last:.3f}."
        )
