"""`./run bench diagnosis`: every classifier on CT, X-ray and lung patches, in five folds by patient.

Training is bounded by steps, so only `descriptor_ms` depends on the machine's load.
"""

from typing import Any


def measure() -> dict[str, Any]:
    from benchmarks.diagnosis import speed, tables

    return tables.measure() | speed.measure()
