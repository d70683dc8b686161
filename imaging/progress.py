"""Reporting how far a long piece of work has got."""

from collections.abc import Callable

# Called with the fraction done and a phrase that names no patient.
Progress = Callable[[float, str], None]


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """For a step that takes the whole from `start` to `end`."""
    return lambda fraction, message: progress(start + (end - start) * fraction, message)
