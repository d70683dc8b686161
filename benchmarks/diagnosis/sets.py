"""The three sets of labelled pictures, and their features, which are kept between runs."""

import csv
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage.util import view_as_windows

from active_learning.diagnosis.pictures import picture_of, resized
from active_learning.texture.neighbourhood import grey_levels
from benchmarks.datasets import Case, covid_volumes
from benchmarks.places import DATA, SCRATCH
from imaging.layers import LESIONS, LUNGS, preset
from imaging.masks import Mask
from models_zoo.pipeline import Pipeline

PATCH_MM, PATCH_PIXELS = 32, 24
PATCHES_PER_CLASS_AND_SCAN = 50


@dataclass(frozen=True, eq=False)
class PictureSet:
    """Class 0 is the disease."""

    name: str
    pictures: NDArray[np.uint8]
    labels: NDArray[np.int64]
    patients: NDArray

    def cached(self, name: str, features: Callable[[NDArray[np.uint8]], NDArray]) -> NDArray:
        path = SCRATCH / "diagnosis" / f"{name}-{hashlib.sha256(self.pictures.data).hexdigest()[:16]}.npy"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, features(self.pictures))
        return np.load(path)


def classes(name: str) -> PictureSet:
    with (DATA / name / "labels.csv").open() as table:
        rows = list(csv.DictReader(table))
    images = (np.asarray(Image.open(DATA / name / row["file"]).convert("L")) for row in rows)
    pictures = np.array([picture_of(image, calibrated=False) for image in images])
    labels = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    return PictureSet(name, pictures, labels, np.array([row["patient"] for row in rows]))


@cache
def lungs_of(case: Case) -> Mask:
    lungs = case.example.truth(LUNGS)
    return Pipeline(preset("lesion")).run(case.example.volume(), [LUNGS])[LUNGS].mask if lungs is None else lungs


def patches(side_mm: float | None = PATCH_MM) -> PictureSet:
    """Tiles that lie three quarters in the lungs, and are either half lesion or free of it.

    They are brought to one pixel size. Without `side_mm` they keep their scan's, which differs between the sites.
    """
    random, found = np.random.default_rng(0), []
    for case in covid_volumes():
        volume, lesions, lungs = case.example.volume(), case.example.truth(LESIONS), lungs_of(case)
        assert lesions is not None
        side = round(side_mm / volume.grid.spacing_mm[1]) if side_mm else PATCH_PIXELS
        tile = (1, side, side)
        hu, lesion, lung = (view_as_windows(x, tile, tile) for x in (volume.voxels, lesions > 0, (lungs | lesions) > 0))
        diseased, inside = lesion.mean(axis=(3, 4, 5)), lung.mean(axis=(3, 4, 5)) >= 0.75
        for label, wanted in enumerate([diseased >= 0.5, diseased == 0]):
            places = random.permutation(np.argwhere(wanted & inside))[:PATCHES_PER_CLASS_AND_SCAN]
            found += [(resized(grey_levels(hu[tuple(at)][0]), PATCH_PIXELS), label, case.patient) for at in places]
    return PictureSet("patches", *map(np.array, zip(*found, strict=True)))
