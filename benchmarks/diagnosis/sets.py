"""The three sets of labelled pictures, and their features, which are kept between runs."""

import csv
import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage.util import view_as_windows

from active_learning.diagnosis.pictures import picture_of
from active_learning.texture.neighbourhood import grey_levels
from benchmarks.datasets import covid_volumes
from benchmarks.places import DATA, SCRATCH
from imaging.layers import LESIONS, LUNGS, preset
from models_zoo.classical import propose

PATCH_PIXELS = 24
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


def patches() -> PictureSet:
    """Tiles that lie three quarters in the lungs, and are either half lesion or free of it."""
    random, found = np.random.default_rng(0), []
    for case in covid_volumes():
        volume, lesions, lungs = case.example.volume(), case.example.truth(LESIONS), case.example.truth(LUNGS)
        assert lesions is not None
        lungs = propose(volume, preset("lesion")[:1])[LUNGS] if lungs is None else lungs
        tile = (1, PATCH_PIXELS, PATCH_PIXELS)
        hu, lesion, lung = (view_as_windows(x, tile, tile) for x in (volume.hu, lesions > 0, (lungs | lesions) > 0))
        diseased, inside = lesion.mean(axis=(3, 4, 5)), lung.mean(axis=(3, 4, 5)) >= 0.75
        for label, wanted in enumerate([diseased >= 0.5, diseased == 0]):
            places = random.permutation(np.argwhere(wanted & inside))[:PATCHES_PER_CLASS_AND_SCAN]
            found += [(grey_levels(hu[tuple(place)][0]), label, case.patient) for place in places]
    return PictureSet("patches", *map(np.array, zip(*found, strict=True)))
