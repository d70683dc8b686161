"""Awkward cases for the writers: any orientation, with holes, islands in holes and single voxels."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from imaging.grid import Grid
from imaging.layers import preset
from imaging.volume import Modality, Volume
from imaging.writers.contoured_scan import ContouredScan

LUNGS, LESIONS = preset("covid")


def oblique_grid(shape=(5, 21, 26), degrees=(8, -5, 20), spacing_mm=(2.5, 0.7, 0.9), origin=(-91.3, 40.25, 310.0)):
    """A negative spacing reverses that axis."""
    affine = Grid.axial(shape, spacing_mm).affine
    affine[:3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() @ affine[:3]
    affine[:3, 3] = origin
    return Grid.from_affine(shape, affine)


def tilted(grid, rows_per_slice=0.0, gaps=None):
    """`grid` with each slice shifted along its rows, and with `gaps` steps from each to the next."""
    steps = np.cumsum([0, *(gaps or [1] * (grid.shape[0] - 1))])
    origins = grid.origins[0] + steps[:, None] * (grid.slice_step + rows_per_slice * grid.row_step)
    return replace(grid, origins=origins, slice_step=(origins[-1] - origins[0]) / (len(origins) - 1))


def random_case(grid=None, seed=0, **fields):
    """Dense noise is full of holes and diagonal contacts; sparse noise is single voxels."""
    grid, rng = grid or oblique_grid(), np.random.default_rng(seed)
    lungs = rng.choice(3, grid.shape, p=[0.2, 0.75, 0.05]).astype(np.uint8)
    lesions = rng.choice(4, grid.shape, p=[0.9, 0.05, 0, 0.05]).astype(np.uint8)
    lesions[1:2] = 0
    volume = Volume(rng.integers(-3024, 3071, grid.shape, dtype=np.int16), grid)
    masks = {LUNGS: lungs, LESIONS: lesions}
    case = ContouredScan(
        "chest", f"checksum {seed}", "Müller 7", "train", volume, masks, datetime(2024, 3, 1, tzinfo=UTC)
    )
    return replace(case, **fields)


def mr_volume(grid, names=("T1", "ADC", "post contrast"), seed=0):
    """Its sequences hold in turn small whole numbers, tiny fractions, and whole numbers up to 65535."""
    rng = np.random.default_rng(seed)
    kinds = [
        rng.integers(0, 900, grid.shape, dtype=np.int16),
        rng.normal(0.001, 0.0003, grid.shape).astype(np.float32),
        rng.integers(0, 2**16, grid.shape).astype(np.float32),
    ]
    first, *others = (Volume(x, grid, False, Modality.MR, name) for x, name in zip(kinds, names, strict=False))
    return replace(first, others=tuple(others))


def assert_same_values(found, voxels, *, in_16_bits):
    """Exactly, but for fractions in a format of 16 bits: those are right to half a step."""
    is_scaled = in_16_bits and not np.array_equal(voxels, np.rint(voxels))
    np.testing.assert_allclose(found, voxels, rtol=0, atol=np.ptp(voxels) / 2**16 * 0.52 * is_scaled)


def itk_voxels_on(path, grid, layer=None):
    """What ITK finds in a file at each voxel centre of `grid`, and 0 beyond the file's edge."""
    image = sitk.ReadImage(path)
    voxels = sitk.GetArrayFromImage(image if layer is None else sitk.VectorIndexSelectionCast(image, layer))
    to_index = np.linalg.inv(np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())
    exact = ((grid.positions(np.stack(np.indices(grid.shape), axis=-1)) - image.GetOrigin()) @ to_index.T)[..., ::-1]
    index = np.rint(exact).astype(int)
    inside = ((index >= 0) & (index < voxels.shape)).all(axis=-1)
    assert not grid.is_regular or np.abs(exact - index).max() < 0.01
    return voxels[tuple(np.moveaxis(index * inside[..., None], -1, 0))] * inside
