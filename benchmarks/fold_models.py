"""The models that the accuracy and effort benchmarks share."""

import hashlib
import platform
import sys
from collections.abc import Sequence

from benchmarks.datasets import covid_volumes
from benchmarks.places import DATA, ROOT, SCRATCH
from imaging.layers import Layer, preset
from models_zoo.example import Example
from models_zoo.networks.layer_model import LayerModel
from models_zoo.training.layers import train_layers

SECONDS = 300
LAYERS = preset("lesion")


def fold_models(fold: int) -> dict[str, LayerModel]:
    """The models of one default training on the other two folds."""
    return trained(f"fold-{fold}", [case.example for case in covid_volumes() if case.fold != fold], LAYERS, SECONDS)


def trained(
    name: str, examples: Sequence[Example], layers: Sequence[Layer], seconds: float, **changes: float
) -> dict[str, LayerModel]:
    """Train, unless this very code has already been trained this way on this machine."""
    names = [each.name for each in examples]
    digest = hashlib.sha256(repr((DATA.resolve(), platform.node(), names, layers, seconds, changes)).encode())
    for source in sorted((ROOT / "models_zoo").rglob("*.py")):
        digest.update(source.read_bytes())
    folder = SCRATCH / "models" / f"{name}-{digest.hexdigest()[:16]}"
    if not folder.exists():
        print(f"Training {name} for {seconds} s", file=sys.stderr)
        unfinished = folder.with_suffix(".part")
        unfinished.mkdir(parents=True, exist_ok=True)
        for layer, model in train_layers(examples, layers, seconds=seconds, changes=changes).items():
            (unfinished / f"{layer}.safetensors").write_bytes(model.to_bytes())
        unfinished.rename(folder)
    return {path.stem: LayerModel.from_bytes(path.read_bytes()) for path in folder.iterdir()}
