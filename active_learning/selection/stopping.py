"""Whether more rounds of correcting are worth their time."""

from collections.abc import Sequence
from enum import StrEnum

PATIENCE = 3
LEAST_GAIN = 0.005


class Standing(StrEnum):
    UNMEASURED = "unmeasured"
    IMPROVING = "improving"
    LEVELLED_OFF = "levelled_off"
    REACHED = "reached"


def standing(dice: float | None, gains: Sequence[float], target: float | None) -> Standing:
    """From the validation `dice` of the model in use, and each iteration's gain over the model before it.

    Gains are compared, not scores, because the validation set grows and with it the scores move.
    """
    if dice is None:
        return Standing.UNMEASURED
    if target is not None and dice >= target:
        return Standing.REACHED
    if len(gains) >= PATIENCE and sum(max(gain, 0) for gain in gains[-PATIENCE:]) < LEAST_GAIN:
        return Standing.LEVELLED_OFF
    return Standing.IMPROVING
