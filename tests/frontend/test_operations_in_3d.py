"""The viewer's operations in 3D against SciPy, on seeded random masks and grids."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage, spatial

CASES = 40


@dataclass
class Case:
    mask: np.ndarray
    spacing: np.ndarray
    axis: int
    extent: str | int
    size: object
    area: np.ndarray

    def request(self, operation):
        depth, row, column = self.spacing
        grid = {
            "depths": (np.arange(len(self.mask)) * depth).tolist(),
            "row_step": [0, row, 0],
            "column_step": [column, 0, 0],
        }
        named = {"operation": operation, "axis": self.axis, "extent": self.extent, "size": self.size}
        arrays = {"voxels": self.mask.astype(int).tolist(), "area": self.area.astype(int).tolist()}
        return {"shape": self.mask.shape, "grid": grid, **named, **arrays}

    def expected(self, operate):
        """`operate(mask, spacing, size)` in the whole volume, in each slice, or in one cut."""
        if self.extent == "volume":
            return operate(self.mask, self.spacing, self.size)
        result = np.zeros_like(self.mask)
        for cut in range(len(self.mask)) if self.extent == "each" else [self.extent]:
            at = (slice(None),) * self.axis + (cut,)
            result[at] = operate(self.mask[at], np.delete(self.spacing, self.axis), self.size)
        return result


def random_case(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(4, 16, 3)
    noise = ndimage.gaussian_filter(random.normal(size=shape), random.uniform(0.3, 1.5))
    mask = noise > np.quantile(noise, random.choice([0.1, 0.3, 0.6, 0.85]))
    axis = int(random.integers(3)) if seed % 4 == 3 else 0
    extent = ["volume", "volume", "each", int(random.integers(shape[axis]))][seed % 4]
    area = random.random(np.delete(shape, axis)) < 0.5
    return Case(mask, random.uniform([0.6, 0.6, 0.6], [4, 1.5, 1.5]), axis, extent, random.uniform(0.7, 4.5), area)


@pytest.fixture
def in_node(program):
    def run(requests):
        command = [program("node"), Path(__file__).parent / "viewer/operate.js"]
        done = subprocess.run(command, input=json.dumps(requests), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [np.array(voxels, bool) for voxels in json.loads(done.stdout)]

    return run


SLACK_MM = 0.002


def grown(mask, spacing, mm):
    return (ndimage.distance_transform_edt(~mask, spacing) <= mm + SLACK_MM) & mask.any()


def median(mask, spacing, mm):
    steps = [np.arange(-(reach := int(mm / step) + 1), reach + 1) * step for step in spacing]
    ball = np.linalg.norm(np.meshgrid(*steps, indexing="ij"), axis=0) <= mm + SLACK_MM
    return ndimage.median_filter(mask.astype(np.uint8), footprint=ball, mode="nearest") > 0


def largest_sizes(mask, count):
    return sorted(np.bincount(ndimage.label(mask)[0].ravel())[1:], reverse=True)[:count]


REFERENCES = {
    "grow": grown,
    "shrink": lambda mask, spacing, mm: ~grown(~mask, spacing, mm),
    "smooth": median,
    "fill-holes": lambda mask, *_: ndimage.binary_fill_holes(mask),
}


@pytest.mark.parametrize("operation", REFERENCES)
def test_an_operation_gives_the_voxels_that_scipy_gives(in_node, operation):
    cases = [random_case(seed) for seed in range(CASES)]

    results = in_node([case.request(operation) for case in cases])

    for case, found in zip(cases, results, strict=True):
        np.testing.assert_array_equal(found, case.expected(REFERENCES[operation]).ravel())
    whole = [(case, found) for case, found in zip(cases, results, strict=True) if case.extent == "volume"]
    assert sum((found != case.mask.ravel()).any() for case, found in whole) >= 5


def test_islands_below_a_volume_go(in_node):
    cases = [random_case(seed) for seed in range(CASES)]
    for case in cases:
        case.size = 4 * case.spacing.prod() / 1000

    def of_four_or_more(mask, *_):
        islands = ndimage.label(mask)[0]
        return mask & (np.bincount(islands.ravel()) >= 4)[islands]

    for case, found in zip(cases, in_node([case.request("remove-small") for case in cases]), strict=True):
        np.testing.assert_array_equal(found, case.expected(of_four_or_more).ravel())


def test_the_largest_islands_stay_whole(in_node):
    cases = [random_case(seed) for seed in range(CASES) if seed % 4 != 3]
    for number, case in enumerate(cases):
        case.size = 1 + number % 2

    for case, found in zip(cases, in_node([case.request("keep-largest") for case in cases]), strict=True):
        kept = found.reshape(case.mask.shape)
        assert not (kept & ~case.mask).any()
        for before, after in zip(case.mask, kept, strict=True) if case.extent == "each" else [(case.mask, kept)]:
            assert largest_sizes(after, None) == largest_sizes(before, case.size)


def test_cutting_and_turning_follow_each_plane(in_node):
    cases = [random_case(seed) for seed in range(3, 4 * CASES, 4)]
    for case in cases:
        case.extent, case.size = "volume", [1, 2]

    operations = ("cut", "turn", "turn back")
    results = iter(in_node([case.request(operation) for case in cases for operation in operations]))

    for case in cases:
        left = case.mask.copy()
        np.moveaxis(left, case.axis, 0)[1:3] &= ~case.area
        for expected in (left, np.moveaxis(case.mask, case.axis, 0), case.mask):
            np.testing.assert_array_equal(next(results), expected.ravel())


def test_growing_follows_uneven_slices_and_a_tilt(in_node):
    depths, mask = np.array([0, 1, 2, 5, 8, 8.5, 9]), np.zeros((7, 16, 12), bool)
    mask[2, 8, 5] = mask[5, 7, 6] = True
    origins = [[0, 0.4 * depth, -depth] for depth in depths]
    request = Case(mask, np.ones(3), 0, "volume", 3.6, mask[0]).request("grow")
    request["grid"] |= {"depths": depths.tolist(), "origins": origins}

    [found] = in_node([request])

    slices, rows, columns = np.indices(mask.shape).reshape(3, -1)
    places = np.column_stack([depths[slices], rows + 0.4 * depths[slices], columns])
    np.testing.assert_array_equal(found, spatial.KDTree(places[mask.ravel()]).query(places)[0] <= 3.6)
