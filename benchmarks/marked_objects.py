"""The objects that `prompts` is scored on: seeded samples of test splits, each with the box a reader might draw."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.places import DATA
from imaging.layout import Layout
from imaging.readers.search import find
from imaging.readers.single import read_mask
from imaging.volume import Volume
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.prompts.regions import Region, corners, depth_mm

SEED, BOX_ERROR = 0, 0.1
# The other folds' nodules were used to choose the tracker's settings.
NODULE_FOLD, RADIOLOGISTS = "0", 4
ENDING = ".nii.gz"


@dataclass(frozen=True)
class Source:
    """A data set in nnU-Net's layout. Each of `objects` lists the label values that make up one object."""

    folder: str
    split: str
    scans: int
    objects: tuple[tuple[int, ...], ...]


SOURCES = {
    "abdomen": Source("abdomen-ct", "Tr", 1, tuple((value,) for value in range(1, 8))),
    "ventricles": Source("heart-mr", "Ts", 10, ((1,), (3,))),
    "hippocampus": Source("hippocampus-mr", "Ts", 12, ((1, 2),)),
    "glioma": Source("glioma-mr", "Ts", 14, ((1,),)),
}
GROUPS = ("nodules", *SOURCES)


@dataclass(frozen=True, eq=False)
class MarkedObject:
    """`volume` and `truth` are in the standard layout."""

    case: str
    files: list[Path]
    volume: Volume
    truth: Region
    box: Prompt

    @property
    def click(self) -> Prompt:
        """At the deepest pixel of the largest slice."""
        depth = depth_mm(self.truth[self.box.slice_index], self.volume.grid.spacing_mm[1:])
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        return Prompt(Gesture.CLICK, self.box.slice_index, ((int(row), int(column)),))


def objects_of(group: str) -> list[MarkedObject]:
    rng = np.random.default_rng(SEED)
    found = _nodules() if group == "nodules" else _structures(SOURCES[group])
    return [MarkedObject(case, files, volume, truth, _loose_box(truth, rng)) for case, files, volume, truth in found]


def _nodules() -> Iterator[tuple[str, list[Path], Volume, Region]]:
    """The truth is what most of the radiologists outlined."""
    folder = DATA / "nodules-ct"
    with (folder / "ratings.csv").open() as table:
        cases = sorted({row["case"] for row in csv.DictReader(table) if row["fold"] == NODULE_FOLD})
    for case in cases:
        files = [folder / "images" / f"{case}{ENDING}"]
        volume = _volume(files)
        masks = [read_mask(folder / f"reader{n + 1}" / f"{case}{ENDING}", volume.grid) for n in range(RADIOLOGISTS)]
        yield case, files, volume, np.count_nonzero(masks, axis=0) > RADIOLOGISTS / 2


def _structures(source: Source) -> Iterator[tuple[str, list[Path], Volume, Region]]:
    images, labels = (DATA / source.folder / f"{kind}{source.split}" for kind in ("images", "labels"))
    cases = sorted(path.name.removesuffix(ENDING) for path in labels.iterdir())
    for case in np.random.default_rng(SEED).permutation(cases)[: source.scans].tolist():
        files = sorted(images.glob(f"{case}_????{ENDING}"))
        volume = _volume(files)
        mask = read_mask(labels / f"{case}{ENDING}", volume.grid)
        for values in source.objects:
            yield case, files, volume, np.isin(mask, values)


def _volume(files: list[Path]) -> Volume:
    with find(files) as found:
        (scan,) = found.scans
        volume = scan.read().volume
    return Layout.to_standard(volume.grid).volume(volume)


def _loose_box(truth: Region, rng: np.random.Generator) -> Prompt:
    """On the largest slice, with each side off by up to a tenth of the box's size."""
    index = int(truth.sum(axis=(1, 2)).argmax())
    tight = corners(truth[index])
    loose = np.rint(tight + rng.uniform(-BOX_ERROR, BOX_ERROR, (2, 2)) * (tight[1] - tight[0] + 1))
    inside = loose.clip(0, np.subtract(truth.shape[1:], 1)).astype(int)
    return Prompt(Gesture.BOX, index, tuple((row, column) for row, column in inside.tolist()))
