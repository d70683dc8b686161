"""How long importing, segmenting and an iteration take."""

from typing import Any

from benchmarks.fold_models import fold_models
from benchmarks.own_installation import own_installation
from benchmarks.places import DATA
from benchmarks.speed.segmenting import segment_vs_nnunet
from benchmarks.stopwatch import shown

CHEST = DATA / "chest-dicom" / "P002"
FOLD = 0


def measure() -> dict[str, Any]:
    models = fold_models(FOLD)
    with own_installation():
        from benchmarks.speed.importing import import_vs_simpleitk
        from benchmarks.speed.iterating import iteration_seconds

        return (
            shown(import_vs_simpleitk(CHEST))
            | shown(segment_vs_nnunet(CHEST, models))
            | shown(iteration_seconds(FOLD, models))
        )
