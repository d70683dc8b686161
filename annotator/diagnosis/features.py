"""The rows of stored scans, from their first sequence."""

from collections.abc import Sequence

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from active_learning.diagnosis.choices import PIXELS, ClassifierRecipe
from active_learning.diagnosis.pictures import picture_of, sampled_slices
from active_learning.diagnosis.recipes import extract
from annotator.diagnosis.models import Features
from annotator.files import local_path, store_file
from annotator.scans.models import Scan


def pictures_of(scan: Scan, indices: Sequence[int], *, soft_tissue: bool) -> NDArray[np.uint8]:
    voxels = scan.volume().voxels
    return np.array([picture_of(voxels[at], calibrated=scan.calibrated, soft_tissue=soft_tissue) for at in indices])


def rows_of(scan: Scan, features: str, *, soft_tissue: bool, mirrored: bool = False) -> NDArray:
    """One for each sampled slice. They are computed once."""
    name = features + "-soft" * soft_tissue + "-mirrored" * mirrored
    if kept := Features.objects.filter(scan=scan, name=name).first():
        return np.load(local_path(kept.file))
    pictures = pictures_of(scan, sampled_slices(scan.slices), soft_tissue=soft_tissue)
    rows = extract(features, pictures[:, :, ::-1].copy() if mirrored else pictures, settings.ENCODER_WEIGHTS)
    file = store_file(scan.patient.folder, ".npy", lambda draft: np.save(draft, rows))
    Features.objects.get_or_create(scan=scan, name=name, defaults={"file": file})
    return rows


def looks_of(scan: Scan, recipe: ClassifierRecipe, *, soft_tissue: bool) -> NDArray:
    """The row by which scans are alike. Bare pixels say little about that, so texture stands in for them."""
    features = "ltrp_var" if recipe.features == PIXELS else recipe.features
    return rows_of(scan, features, soft_tissue=soft_tissue).mean(axis=0)
