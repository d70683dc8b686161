"""RILML's lung pipeline: isotropic resampling, edge-preserving diffusion, and a graph cut.

The cut weighs each voxel's density and its depth in a first shape, and is cheap where a k-NN classifier, trained on
this very scan, takes the profile across that shape for a boundary.
"""

import math

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from sklearn.neighbors import KNeighborsClassifier

from models_zoo.classical.chest import AERATED_BELOW_HU, Chest
from models_zoo.classical.coarse import Field, Region
from models_zoo.classical.min_cut import CERTAIN, best_nodes
from models_zoo.classical.poisson_shape import depth_and_normal, neighbours, potential

VOXEL_MM, MOST_VOXELS = 2.5, 1_500_000
# How far the cut may move the first shape's outline, in voxels.
BAND = 2
NEIGHBOURS, EXAMPLES = 20, 3000
PROFILE_STEPS, PROFILE_GRAIN_HU = np.arange(-2, 3), 80
DENSITY_SCALE_HU, SHAPE_WEIGHT, CONTOUR_COST = 80, 0.5, 0.5


def find_air(chest: Chest) -> Region:
    scan, box = chest.scan, chest.box
    size = scan.hu[box].shape
    extent_mm = np.multiply(size, scan.spacing_mm)
    voxel_mm = max(VOXEL_MM, math.cbrt(extent_mm.prod() / MOST_VOXELS))
    isotropic = tuple(np.ceil(extent_mm / voxel_mm).astype(int))
    # Gas that is not lung is made tissue, so that neither diffusion nor the cut joins it to the lung.
    hu = _diffused(_resampled(np.where(chest.other_air[box], 0, np.minimum(scan.hu[box], 100)), isotropic))
    shape = _resampled(chest.air[box], isotropic) > 0.5
    shape = ndimage.minimum_filter(ndimage.maximum_filter(shape, 3), 3)
    air = np.zeros_like(chest.air)
    air[box] = _resampled(cut(hu, shape), size) > 0.5
    return air & ~chest.other_air


def cut(hu: Field, shape: Region) -> Region:
    """The lungs in an isotropic picture, given a first `shape` whose outline is within `BAND` voxels of theirs."""
    near, deep = ndimage.maximum_filter(shape, 2 * BAND + 1), ndimage.minimum_filter(shape, 2 * BAND + 1)
    band = near & ~deep
    if np.count_nonzero(band) < NEIGHBOURS:
        return shape
    depth, normal = depth_and_normal(potential(shape, ndimage.maximum_filter(near, 3)), band)
    first, second = neighbours(band)
    inside = shape[band]
    on_outline = np.zeros_like(inside)
    crossing = inside[first] != inside[second]
    on_outline[first[crossing]] = on_outline[second[crossing]] = True
    boundary = _boundary_probability(_profiles(hu, band, normal), on_outline)
    gain = np.clip((AERATED_BELOW_HU - hu[band]) / DENSITY_SCALE_HU, -2, 2) + SHAPE_WEIGHT * depth
    gain += CERTAIN * (ndimage.binary_dilation(deep)[band] * 1 - ndimage.binary_dilation(~near)[band])
    link = CONTOUR_COST * (1.05 - np.minimum(boundary[first], boundary[second]))
    deep[band] = best_nodes(gain, first, second, link)
    return deep


def _resampled(values: Field | Region, size: tuple[int, ...]) -> Field:
    """Linear interpolation, one axis at a time, which is several times quicker than SciPy's `zoom`."""
    result = values.astype(np.float32)
    for axis, (old, new) in enumerate(zip(values.shape, size, strict=True)):
        position = np.clip((np.arange(new, dtype=np.float32) + 0.5) * old / new - 0.5, 0, old - 1)
        before, after = (result.take(side(position).astype(int), axis) for side in (np.floor, np.ceil))
        result = before + (after - before) * (position % 1).reshape(-1, *[1] * (2 - axis))
    return result


def _diffused(hu: Field) -> Field:
    """Perona and Malik's diffusion, at the longest time step that is stable in three dimensions."""
    picture = sitk.GetImageFromArray(hu)
    smooth = sitk.GradientAnisotropicDiffusion(picture, timeStep=1 / 16, conductanceParameter=1, numberOfIterations=3)
    return sitk.GetArrayFromImage(smooth)


def _profiles(hu: Field, where: Region, normal: Field) -> Field:
    """For each voxel `where`, the HU along a short line through it that runs into the shape."""
    points = np.array(np.nonzero(where))[..., None] + normal[..., None] * PROFILE_STEPS
    return ndimage.map_coordinates(hu, points, order=1, mode="nearest")


def _boundary_probability(profiles: Field, on_outline: Region) -> Field:
    """The share of each profile's nearest neighbours, among a sample of them all, that lie on the first outline."""
    sample = np.random.default_rng(0).permutation(len(profiles))[:EXAMPLES]
    classifier = KNeighborsClassifier(NEIGHBOURS).fit(profiles[sample], on_outline[sample])
    # Most profiles are much alike, so each kind is looked up once.
    levels = np.rint((profiles - profiles.min()) / PROFILE_GRAIN_HU).astype(int)
    kinds = np.ravel_multi_index(tuple(levels.T), tuple(levels.max(axis=0) + 1))
    _, typical, kind = np.unique(kinds, return_index=True, return_inverse=True)
    return (classifier.predict_proba(profiles[typical]) @ classifier.classes_)[kind]
