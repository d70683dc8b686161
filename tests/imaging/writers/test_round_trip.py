"""Every format, written in random orientations and spacings and read back by ContourLoop's own readers."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imaging.masks import IGNORE
from imaging.readers.search import find
from imaging.readers.single import read_mask, read_scan
from imaging.writers.formats import FORMATS, write_scans
from tests.cases import oblique_grid, random_case, tilted


@st.composite
def grids(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    degrees = rng.integers(4, size=3) * 90 + draw(st.sampled_from([0, 45])) * rng.uniform(-1, 1, 3)
    spacing_mm = rng.uniform([0.5, 0.3, 0.3], [6, 1.5, 1.5]) * rng.choice([-1, 1], 3)
    grid = oblique_grid(rng.integers([3, 9, 9], [7, 24, 24]), degrees, spacing_mm, rng.uniform(-1500, 1500, 3))
    gaps = rng.choice([1, 1.5, 2], grid.shape[0] - 1).tolist() if draw(st.booleans()) else None
    return tilted(grid, draw(st.sampled_from([0, 0, 2])) * rng.uniform(-1, 1), gaps)


def values_at(volume_grid, voxels, grid):
    """`voxels` where the voxels of `grid` lie, which must coincide with their own."""
    points = grid.positions(np.stack(np.indices(grid.shape), axis=-1))
    index, inside = volume_grid.nearest_voxels(points)
    assert inside.all()
    assert np.abs(volume_grid.positions(index) - points).max() < 0.01
    return voxels[tuple(np.moveaxis(index, -1, 0))]


def named_masks(paths, case, grid):
    with find(paths) as found:
        segments = {segment.name: segment.voxels for mask in found.masks for segment in mask.read(grid).segments}
    masks = [np.zeros(grid.shape, np.uint8) for _ in case.masks]
    for layer, mask in zip(case.masks, masks, strict=True):
        for label in case.segments(layer):
            mask.ravel()[segments.get(label.name, [])] = label.value
    return masks


def read_back(name, folder, case):
    """The scan's grid, its voxels and its masks."""
    if name == "png":
        volume = read_scan(folder / "images/chest")
        flat = type(volume.grid).axial((1, *volume.grid.shape[1:]), (1, 1, 1))
        stacks = [sorted(folder.glob(f"{layer.name}/chest/*")) for layer in case.masks]
        return volume.grid, volume.voxels, [np.concatenate([read_mask(x, flat) for x in stack]) for stack in stacks]
    volume = read_scan(next(folder.glob("Dataset002*/imagesTr/*" if name == "nnunet" else "images/*")))
    if name in ("nifti", "nnunet"):
        paths = [next(folder.glob(f"*{layer.name}/**/chest.nii.gz")) for layer in case.masks]
        masks = [read_mask(path, volume.grid) for path in paths]
        for layer, mask in zip(case.masks, masks, strict=True):
            if name == "nnunet":
                mask[mask > max(layer.values)] = IGNORE
        return volume.grid, volume.voxels, masks
    paths = [path for path in folder.iterdir() if path.name != "images"]
    return volume.grid, volume.voxels, named_masks(paths, case, volume.grid)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=12)
@given(grid=grids())
def test_every_voxel_comes_back_in_its_place(name, grid):
    case = random_case(grid)
    expected = case.on_regular_grid() if FORMATS[name].needs_regular_grid else case

    with TemporaryDirectory() as folder:
        write_scans(name, [case], Path(folder))
        found_grid, hu, masks = read_back(name, Path(folder), expected)

    assert hu.size == expected.volume.voxels.size
    for found, voxels in zip([hu, *masks], [expected.volume.voxels, *expected.masks.values()], strict=True):
        assert np.array_equal(values_at(found_grid, found, expected.volume.grid), voxels)


@given(grid=grids())
def test_resampling_loses_no_voxel_and_moves_none_by_more_than_half_a_step(grid):
    case = random_case(grid)

    regular = case.on_regular_grid()

    assert regular.volume.grid.is_regular
    index, inside = regular.volume.grid.nearest_voxels(grid.positions(np.stack(np.indices(grid.shape), axis=-1)))
    assert inside.all()
    for resampled, voxels in zip(
        [regular.volume.voxels, *regular.masks.values()], [case.volume.voxels, *case.masks.values()], strict=True
    ):
        assert np.array_equal(resampled[tuple(np.moveaxis(index, -1, 0))], voxels)
