"""How good a slice gets with a few simulated clicks."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from imaging.masks import IGNORE, Mask
from imaging.metrics.overlap import dice

GOAL_DICE, MOST_CLICKS, FEW_CLICKS = 0.85, 20, 3


def labelled_slices(truth: Mask) -> list[int]:
    return np.flatnonzero(((truth != 0) & (truth != IGNORE)).any(axis=(1, 2))).tolist()


def dice_by_click(start: Mask, answers: Iterator[Mask], truth: Mask) -> list[float]:
    """The Dice after 0, 1, 2... clicks: at least a few, then until the goal is met or the clicks run out."""
    scores: list[float] = []
    for mask in chain([start], answers):
        scores.append(dice(mask, truth))
        if len(scores) > MOST_CLICKS or (len(scores) > FEW_CLICKS and max(scores) >= GOAL_DICE):
            break
    return scores + scores[-1:] * (FEW_CLICKS + 1 - len(scores))


def click_figures(trials: Iterable[list[float]]) -> dict[str, float]:
    """Means over slices. One that never reaches the goal counts the most clicks."""
    rows = [
        [*scores[: FEW_CLICKS + 1], next((n for n, score in enumerate(scores) if score >= GOAL_DICE), MOST_CLICKS)]
        for scores in trials
    ]
    names = [*(f"dice_at_{n}_clicks" for n in range(FEW_CLICKS + 1)), f"clicks_to_{GOAL_DICE}"]
    return {"slices": len(rows), **dict(zip(names, np.mean(rows, axis=0).round(4).tolist(), strict=True))}
