"""`./run bench selection`: how well the engine finds errors, chooses what to draw, and asks about findings.

Every training is bounded by steps, so only the figures of `speed` depend on the machine's load.
"""

from typing import Any


def measure() -> dict[str, Any]:
    from benchmarks.selection import curves, errors, questions, speed
    from benchmarks.selection.scans import labelled_scans
    from benchmarks.selection.trials import fold_trials

    scans = labelled_scans()
    by_scan, by_fold = [], []
    for trial in fold_trials(scans):
        by_scan += errors.score_fold(trial)
        by_fold.append(questions.score_fold(trial))
    return {
        **errors.summarise(by_scan),
        **questions.summarise(by_fold),
        **curves.measure(scans),
        **speed.measure(),
    }
