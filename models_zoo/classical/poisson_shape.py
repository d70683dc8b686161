"""A shape described by Poisson's equation: a smooth depth, and a direction across the outline, for every voxel."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import cg

from models_zoo.classical.coarse import Field, Region


def neighbours(region: Region) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each pair of the region's voxels that share a face, numbered as in `values[region]`."""
    numbers = np.cumsum(region, dtype=np.int32).reshape(region.shape) - 1
    firsts, seconds = [], []
    for axis in range(3):
        inside, along = np.moveaxis(region, axis, 0), np.moveaxis(numbers, axis, 0)
        both = inside[1:] & inside[:-1]
        firsts.append(along[1:][both])
        seconds.append(along[:-1][both])
    return np.concatenate(firsts), np.concatenate(seconds)


def potential(shape: Region, domain: Region) -> Field:
    """U over `domain`, such that its Laplacian is -1 in the shape and 1 outside, and U is 0 on the outline.

    Its size is proportional to the time a random walk takes to reach the outline, which a ragged edge hardly changes.
    """
    first, second = neighbours(domain)
    inside = shape[domain]
    count = len(inside)
    # Across the outline, each voxel sees its own value mirrored, which puts the zero half way between the two.
    crossing = inside[first] != inside[second]
    joins = sparse.csr_array((np.float32(1) * ~crossing, (first, second)), shape=(count, count))
    degree = np.bincount(first, 1 + crossing, count) + np.bincount(second, 1 + crossing, count)
    # The small addition keeps the equation solvable for a piece that has no outline within the picture.
    laplacian = sparse.diags_array((degree + 1e-4).astype(np.float32)) - joins - joins.T
    solution = np.zeros(shape.shape, dtype=np.float32)
    solution[domain] = cg(laplacian, np.where(inside, 1, -1).astype(np.float32), rtol=0.02, maxiter=200)[0]
    return solution


def depth_and_normal(field: Field, where: Region) -> tuple[Field, Field]:
    """From a `potential`, the signed depth in voxels and the (3, voxels) inward direction of the voxels `where`.

    The depth is sqrt(|grad U|^2 + 2 |U|) - |grad U|, which is exact between parallel walls.
    """
    value = field[where]
    slopes: tuple[Field, ...] = tuple(np.gradient(np.pad(field, 1, mode="edge")))
    gradient = np.array([along[1:-1, 1:-1, 1:-1][where] for along in slopes])
    slope = np.sqrt(np.square(gradient).sum(axis=0))
    return np.sign(value) * (np.sqrt(slope**2 + 2 * np.abs(value)) - slope), gradient / np.maximum(slope, 1e-6)
