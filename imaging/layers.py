"""The layers of a mask and the labels in each."""

import json
from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import Any, Self

from imaging.errors import InputError

LUNGS = "lungs"
LESIONS = "lesions"
# Exports keep the scans in a folder of this name, beside one for each layer, so no layer may be called that.
IMAGES = "images"


@dataclass(frozen=True)
class Label:
    """`role` tells the tools what a label means, whatever a project calls it.

    The roles are `right_lung`, `left_lung`, `ground_glass`, `consolidation` and `effusion`; most labels have none.
    """

    value: int
    name: str
    color: str
    role: str = ""


@dataclass(frozen=True)
class Layer:
    """Labels that exclude each other. Labels of different layers may overlap."""

    name: str
    labels: tuple[Label, ...]

    @property
    def values(self) -> list[int]:
        return [label.value for label in self.labels]

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "labels": [asdict(label) for label in self.labels]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["name"], tuple(Label(**label) for label in stored["labels"]))


PRESETS: dict[str, list[Layer]] = {
    name: [Layer.from_json(layer) for layer in layers]
    for name, layers in json.loads(files("fixtures").joinpath("label_presets.json").read_text()).items()
}


def preset(name: str) -> list[Layer]:
    if name.lower() not in PRESETS:
        raise InputError(f"There is no label preset {name!r}; choose {' or '.join(PRESETS)}.")
    return PRESETS[name.lower()]
