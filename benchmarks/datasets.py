"""The public data sets that the benchmarks measure on, read through the product's own readers."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.places import DATA
from imaging.layout import Layout
from imaging.masks import Mask
from imaging.readers.single import read_mask, read_scan
from imaging.volume import Volume
from models_zoo.example import Example

FOLDS = (0, 1, 2)
# This scan has almost no lesion, so its Dice means nothing.
WITHOUT_LESIONS = "radiopaedia_6"


@dataclass(frozen=True)
class Case:
    example: Example
    patient: str
    site: str
    fold: int


@cache
def covid_volumes() -> list[Case]:
    """Thirteen scans with `lesions`, six of which have `lungs` too. They stay in memory once read."""
    folder = DATA / "covid-volumes"
    with (folder / "cases.csv").open() as table:
        rows = list(csv.DictReader(table))
    return [
        Case(_example(row["case"], folder, f"{row['case']}.nii.gz"), row["patient"], row["site"], int(row["fold"]))
        for row in rows
    ]


def covid_slices(split: str) -> list[Example]:
    """Single 8-bit pictures, labelled 1 ground glass, 2 consolidation and 3 effusion. `split` is train or test."""
    folder = DATA / "covid-slices" / split
    return [_example(path.stem, folder, path.name, "masks") for path in sorted((folder / "images").iterdir())]


def _example(name: str, folder: Path, file_name: str, lesions_folder: str = "lesions") -> Example:
    @cache
    def volume() -> Volume:
        scan = read_scan(folder / "images" / file_name)
        return Layout.to_standard(scan.grid).volume(scan)

    @cache
    def truth(layer: str) -> Mask | None:
        path = folder / {"lesions": lesions_folder}.get(layer, layer) / file_name
        return read_mask(path, volume().grid) if path.exists() else None

    return Example(name, volume, truth)
