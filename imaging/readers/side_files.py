"""The JSON files that exports and data sets keep beside their pictures and masks."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import Layer
from imaging.readers import limits

GEOMETRY, DATA_SET, MANIFEST = SIDE_FILES = ("geometry.json", "dataset.json", "manifest.json")
# nnU-Net's name for the value of voxels that nobody has reviewed.
NOT_REVIEWED = "ignore"

# What each value of a mask is called.
Legend = dict[int, str]


@dataclass(frozen=True)
class StackGeometry:
    """What a PNG export cannot say in its pictures. A value is (pixel - hu_offset) * slope + intercept."""

    grid: Grid
    hu_offset: int
    hounsfield_units: bool
    spacing_measured: bool
    xray: bool
    slope: float = 1
    intercept: float = 0

    def to_json(self) -> dict[str, Any]:
        facts = {name: value for name, value in vars(self).items() if name != "grid"}
        if (self.slope, self.intercept) == (1, 0):
            del facts["slope"], facts["intercept"]
        return facts | {"space": "LPS"} | self.grid.to_json()


def geometry_in(folder: Path) -> StackGeometry | None:
    """None unless the folder's pictures were exported from here."""
    stated = read_side_file(folder / GEOMETRY)
    if stated.pop("space", None) != "LPS" or "hu_offset" not in stated:
        return None
    try:
        flags = [bool(stated.pop(name)) for name in ("hounsfield_units", "spacing_measured", "xray")]
        scaling = float(stated.pop("slope", 1)), float(stated.pop("intercept", 0))
        if not (np.abs(scaling) < 1e33).all():
            raise ValueError
        hu_offset, grid = int(stated.pop("hu_offset")), Grid.from_json(stated)
        if not (np.abs([*grid.origins, *grid.steps, [hu_offset] * 3]).max() < 1e6 and min(grid.thickness_mm) > 0):
            raise ValueError
    except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The {GEOMETRY} beside it is damaged.") from error
    return StackGeometry(grid, hu_offset, flags[0], flags[1], flags[2], *scaling)


def legend_of(mask: Path) -> Legend:
    """From the data set (labelsTr/NAME) or the export (LAYER/NAME, LAYER/NAME/SLICE) that a mask lies in, if any."""
    if mask.parent.name.startswith("labels"):
        return _legends(mask.parent.parent / DATA_SET).get("", {})
    legends = (_legends(folder.parent / MANIFEST).get(folder.name) for folder in mask.parents[:2])
    return next(filter(None, legends), {})


def _legends(path: Path) -> dict[str, Legend]:
    return _parsed_legends(path, path.stat().st_mtime_ns) if path.is_file() else {}


@lru_cache(maxsize=16)
def _parsed_legends(path: Path, modified_ns: int) -> dict[str, Legend]:
    """By layer; a data set has one, without a name. Thousands of masks may share a file, so it is read once."""
    stated = read_side_file(path)
    try:
        if path.name == DATA_SET:
            return {"": data_set_legend(stated.get("labels"))}
        return {
            layer.name: {label.value: str(label.name) for label in layer.labels}
            | {stated["ignore_value"]: NOT_REVIEWED}
            for layer in map(Layer.from_json, stated["layers"] if "contourloop" in stated else [])
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The labels in the {path.name} that describes it cannot be read.") from error


def data_set_legend(labels: Any) -> Legend:
    """nnU-Net v2 gives each name its value, or a region a list of them. The Decathlon gives each value its name.

    Regions overlap and labels may not, so a value is named after its smallest region, less those inside that one.
    """
    regions: dict[str, set[int]] = {}
    for key, stated in labels.items() if isinstance(labels, dict) else ():
        texts = list(map(str, stated if isinstance(stated, list) else [stated]))
        if all(text.isdecimal() and len(text) < 6 for text in texts):
            regions[key] = set(map(int, texts)) - {0}
        elif key.isdecimal() and len(key) < 6:
            regions.setdefault(str(stated), set()).update({int(key)} - {0})
    legend = {}
    for value in sorted(set().union(*regions.values())):
        name = min((name for name, values in regions.items() if value in values), key=lambda name: len(regions[name]))
        inner = [other for other, values in regions.items() if values and values < regions[name]]
        outermost = [other for other in inner if not any(regions[other] < regions[each] for each in inner)]
        legend[value] = f"{name} without {' or '.join(outermost)}" if inner else name
    uses = Counter(legend.values())
    return {value: name if uses[name] == 1 else f"{name} {value}" for value, name in legend.items()}


def read_side_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    if path.stat().st_size > limits.MAX_TABLE_BYTES:
        raise InputError(
            f"The {path.name} that describes it is over the limit of {limits.MAX_TABLE_BYTES // 10**6} MB."
        )
    try:
        stated = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"The {path.name} that describes it is not JSON; mend or remove that file.") from error
    return stated if isinstance(stated, dict) else {}
