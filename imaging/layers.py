"""The layers of a mask and the labels in each."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from typing import Any, Self

import numpy as np

from imaging.errors import InputError
from imaging.masks import CONFIRMED, Mask
from imaging.recipes import GENERAL, RECIPES, Recipe

LUNGS = "lungs"
LESIONS = "lesions"
# The layer of a dataset.json's labels, unless it is given a name.
STRUCTURES = "structures"
# Exports keep the scans in a folder of this name, beside one for each layer, so no layer may be called that.
IMAGES = "images"
LAYER_NAME = r"^[a-z][a-z0-9_]{0,31}$"


@dataclass(frozen=True)
class Label:
    """`role` is its coded meaning, if it has one: a key of `imaging.meanings.MEANINGS`."""

    value: int
    name: str
    color: str
    role: str = ""


@dataclass(frozen=True)
class Layer:
    """Labels that exclude each other. Labels of different layers may overlap.

    `within` names the layer that this one lies inside, if any. `former_values` pairs the value of each merged label
    with that of the label it joined, and that of each retired label with 0. `id` is its row in a project.
    """

    name: str
    labels: tuple[Label, ...]
    recipe: Recipe = GENERAL
    within: str = ""
    former_values: tuple[tuple[int, int], ...] = ()
    id: int = field(default=0, compare=False)

    @property
    def values(self) -> list[int]:
        return [label.value for label in self.labels]

    def relabelled(self, marks: Mask) -> Mask:
        """A stored mask or marks, with today's values in place of former ones."""
        if not self.former_values:
            return marks
        table = np.arange(256, dtype=np.uint8)
        for former, present in self.former_values:
            table[[former, former | CONFIRMED]] = present, present | CONFIRMED
        return table[marks]

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "labels": [asdict(label) for label in self.labels],
            "recipe": self.recipe.name,
            "within": self.within,
            "former_values": [list(pair) for pair in self.former_values],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            stored["name"],
            tuple(Label(**label) for label in stored["labels"]),
            RECIPES[stored.get("recipe", GENERAL.name)],
            stored.get("within", ""),
            tuple((former, present) for former, present in stored.get("former_values", ())),
        )


def layer_with(layers: Iterable[Layer], recipe: Recipe) -> Layer | None:
    return next((layer for layer in layers if layer.recipe == recipe), None)


def main_layers(layers: Sequence[Layer]) -> list[Layer]:
    """Those that a scan needs to be finished: all but the auxiliary ones, unless there are no others."""
    return [layer for layer in layers if not layer.recipe.auxiliary] or list(layers)


_PRESETS = json.loads(files("fixtures").joinpath("label_presets.json").read_text())
PRESETS: dict[str, list[Layer]] = {name: list(map(Layer.from_json, each["layers"])) for name, each in _PRESETS.items()}
PRESET_TITLES: dict[str, str] = {name: each["title"] for name, each in _PRESETS.items()}


def preset(name: str) -> list[Layer]:
    if name.lower() not in PRESETS:
        raise InputError(f"There is no label preset {name!r}; choose {', '.join(PRESETS)}.")
    return PRESETS[name.lower()]
