"""`./run bench zoo`: every model under one budget, the choice of normalisation, and memory on a very long scan."""

from typing import Any

from benchmarks.stopwatch import shown


def measure() -> dict[str, Any]:
    from benchmarks.zoo import comparison, memory, normalisation

    return shown(comparison.measure()) | shown(normalisation.measure()) | memory.measure()
