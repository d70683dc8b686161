import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from active_learning.texture.ltrp_var import local_tetra_var, local_transitional_var, patch_texture
from active_learning.texture.neighbourhood import OFFSETS, ROTATION_INVARIANT, UNIFORM, grey_levels
from active_learning.texture.riesz import riesz_texture
from active_learning.texture.tetra import local_tetra
from active_learning.texture.transitional import local_transitional
from active_learning.texture.variance import CUTS, local_variance

WORKED = np.array([[5, 3, 8, 6, 2], [7, 4, 9, 1, 6], [2, 8, 5, 7, 3], [6, 1, 4, 9, 8], [3, 7, 2, 5, 4]], np.uint8)
# Few levels make ties common, and the extremes would show an overflow.
PICTURES = arrays(np.uint8, st.tuples(st.integers(1, 6), st.integers(1, 40)), elements=st.sampled_from([0, 9, 40, 255]))


def plain_descriptors(grey, row, column):
    """The definitions, one pixel at a time."""

    def at(r, c):
        return int(grey[min(max(r, 0), grey.shape[0] - 1), min(max(c, 0), grey.shape[1] - 1)])

    def gradient(r, c):
        east, north = at(r, c + 1) - at(r, c), at(r - 1, c) - at(r, c)
        return {(True, True): 1, (False, True): 2, (False, False): 3, (True, False): 4}[
            east >= 0, north >= 0
        ], east**2 + north**2

    def code(bits):
        return sum(bit << p for p, bit in enumerate(bits))

    centre, (direction, steepness) = at(row, column), gradient(row, column)
    near, far = ([at(row + n * down, column + n * right) for down, right in OFFSETS] for n in (1, 2))
    around = [gradient(row + down, column + right) for down, right in OFFSETS]
    return {
        "transitional": code((a >= centre) != (b >= centre) for a, b in zip(near, far, strict=True)),
        "direction": direction,
        "turns": [code(d == other for d, _ in around) for other in (1, 2, 3, 4) if other != direction],
        "magnitude": code(s >= steepness for _, s in around),
        "variance": np.var(near),
    }


def test_the_worked_example_has_the_known_codes():
    tetra = local_tetra(WORKED)

    assert (tetra.direction[2, 2], tetra.turns[:, 2, 2].tolist(), tetra.magnitude[2, 2]) == (1, [0, 149, 8], 127)
    assert [tetra.direction[2 + down, 2 + right] for down, right in OFFSETS] == [3, 1, 3, 4, 3, 1, 1, 3]
    assert local_transitional(WORKED)[2, 2] == 153
    assert local_variance(WORKED)[2, 2] == 9.734375


@given(PICTURES)
def test_the_compiled_histograms_equal_a_plain_loop(grey):
    owners = (np.arange(grey.size).reshape(grey.shape) % 3).astype(np.int32)
    owners[0, 0] = 2
    transitional, tetra = np.zeros((3, 256, 8), int), np.zeros((3, 13, 59, 8), int)
    for (row, column), owner in np.ndenumerate(owners):
        plain = plain_descriptors(grey, row, column)
        contrast = sum(plain["variance"] >= cut for cut in CUTS)
        transitional[owner, plain["transitional"], contrast] += 1
        tetra[owner, 12, UNIFORM[plain["magnitude"]], contrast] += 1
        for plane, code in enumerate(plain["turns"]):
            tetra[owner, 3 * (plain["direction"] - 1) + plane, UNIFORM[code], contrast] += 1

    assert np.array_equal(local_transitional_var(grey, owners), transitional[1:])
    assert np.array_equal(local_tetra_var(grey, owners), tetra[1:].reshape(2, 767, 8))


def test_there_are_58_uniform_codes_and_turning_one_keeps_its_group():
    codes = np.arange(256)

    assert len(set(UNIFORM)) == 59
    assert np.count_nonzero(UNIFORM < 58) == 58
    assert np.array_equal(ROTATION_INVARIANT[(codes << 1 | codes >> 7) & 255], ROTATION_INVARIANT)


def test_grey_levels_span_one_fixed_window():
    assert grey_levels(np.array([-3000, -1024, -387, 250, 3000])).tolist() == [0, 0, 128, 255, 255]


def test_a_patch_without_pixels_has_an_empty_texture_and_the_others_sum_to_one_a_block():
    owners = np.full((5, 5), 2, np.int32)

    empty, full = patch_texture(WORKED, owners, 2)

    assert not empty.any()
    assert (full**2).sum() == pytest.approx(4)


def test_steered_riesz_energies_ignore_direction_but_not_scale():
    owners = np.ones((64, 64), np.int32)
    fine, coarse = (
        np.tile(128 + 100 * np.sin(np.arange(64) * 2 * np.pi / n), (64, 1)).astype(np.uint8) for n in (4, 16)
    )

    assert riesz_texture(fine, owners, 1) == pytest.approx(riesz_texture(fine.T, owners, 1), abs=1e-3)
    assert (riesz_texture(fine, owners, 1).argmax() // 2, riesz_texture(coarse, owners, 1).argmax() // 2) == (0, 2)
