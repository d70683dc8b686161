import numpy as np
import pytest
from skimage.feature import local_binary_pattern

from active_learning.descriptors.catalogue import DESCRIPTORS, PATTERNS
from active_learning.descriptors.directional import THREE_OF_EIGHT, kirsch
from active_learning.descriptors.frequency import coefficient, decorrelation
from active_learning.descriptors.gradient import VECTOR_SUMS
from active_learning.descriptors.matrices import fargs_features, run_lengths
from active_learning.diagnosis.choices import TEXTURES

# The centre is 5, and its neighbours from east anticlockwise are 7 1 9 4 8 1 4 9.
WORKED = np.array([[5, 3, 8, 6, 2], [7, 4, 9, 1, 6], [2, 8, 5, 7, 3], [6, 1, 4, 9, 8], [3, 7, 2, 5, 4]], dtype=np.uint8)
RAMP = np.tile(np.arange(10, 100, 10, dtype=np.uint8), (9, 1))


def at_centre(name, grey):
    return [int(votes.codes[len(grey) // 2, len(grey) // 2]) for votes in PATTERNS[name](grey)]


@pytest.mark.parametrize(
    ("name", "grey", "codes"),
    [
        # On the circle the diagonal points are 4.2, 6.0, 3.4 and 7.2.
        ("lbp", WORKED, [0b10011101]),
        # Above 7 are N, W and SE; below 3 are NE and SW.
        ("ltep", WORKED, [0b10010100, 0b00100010]),
        # The ramp never falls towards E, NE, N, S and SE.
        ("lmp", RAMP, [0b11000111]),
        # Inner pairs: 7-8 1-1 9-4 4-9. Outer: 3-2 6-6 2-3 6-7 8-2 3-5 5-4 7-8.
        ("lap", WORKED, [0b0100, 0b01010001]),
        # E, NE and N are at least their opposites: code 7, the fourth of those kept.
        ("gdp2", RAMP, [3]),
        # Neither diagonal is brighter than its opposite; N is and E is not.
        ("lgp", WORKED, [0b00, 0b10]),
        # The largest absolute Kirsch responses are NW's 39, SE's 31 and W's 25, which comes before SW's.
        ("ldip", WORKED, [THREE_OF_EIGHT[0b10011000]]),
        # E responds most and W least.
        ("ldn", RAMP, [7 * 0 + 4 - 1]),
        # E and W respond equally. The level rises by 20 along the first and falls along the second.
        ("ldtp", RAMP, [9 * 0 + 3 * 2 + 1]),
        # All the ramp's gradients have one angle and one size.
        ("gdp", RAMP, [255]),
        ("gltp", RAMP, [0, 0]),
        # It rises towards E, NE and SE.
        ("lgip", RAMP, [VECTOR_SUMS[0b10000011]]),
        # The relative slope is at least as steep wherever it is no brighter, and the northward slope is 0.
        ("iwbc", RAMP, [0b1001111100, 0b1000000000]),
        # A ramp has nothing at a diagonal frequency, so all neighbours are equal to the centre.
        ("lfd", RAMP, [255, 255]),
    ],
)
def test_a_pattern_gives_the_code_worked_out_by_hand(name, grey, codes):
    assert at_centre(name, grey) == codes


def test_kirsch_responses_are_eight_times_three_neighbours_less_three_times_all():
    assert kirsch(WORKED)[:, 2, 2].tolist() == [8 * three - 3 * 43 for three in (17, 17, 14, 21, 13, 13, 14, 20)]


def test_ldipv_votes_with_the_variance_of_the_responses():
    (votes,) = PATTERNS["ldipv"](WORKED)

    assert votes.weights[2, 2] == pytest.approx(np.var([7, 7, 17, 39, 25, 25, 17, 31]))


def test_gdp_and_gltp_see_the_turn_at_a_bright_pixel():
    spot = np.pad(np.full((1, 1), 100, dtype=np.uint8), 2)

    # Only east and west of the spot is the angle the centre's 0, and all round it the Sobel image is 200.
    assert at_centre("gdp", spot) == [0b00010001]
    assert at_centre("gltp", spot) == [255, 0]


def test_lbp_agrees_with_scikit_image():
    grey = np.random.default_rng(0).permutation(256).astype(np.uint8).reshape(16, 16)

    assert (PATTERNS["lbp"](grey)[0].codes == local_binary_pattern(grey, 8, 1))[1:-1, 1:-1].all()


def test_lpq_takes_the_signs_of_the_rotated_fourier_coefficients():
    # Five rows of 10 * sum(x * exp(-2 pi i x / 5)); the other three frequencies are absent.
    across = -100j * (np.sin(2 * np.pi / 5) + 2 * np.sin(4 * np.pi / 5))

    assert coefficient(RAMP, 0, 1)[4, 4] == pytest.approx(across, abs=0.01)
    assert at_centre("lpq", RAMP) == [(decorrelation()[:, 1] * across.imag > 1e-3) @ 2 ** np.arange(8)]


def test_mbc_finds_a_steady_amplitude_and_the_phase_of_a_wave():
    wave = np.tile(np.array([200, 100, 0, 100], dtype=np.uint8), (16, 4))

    # The Riesz part of a cosine is minus a sine across, and nothing down.
    for votes in PATTERNS["mbc"](wave):
        assert votes.codes[8, 4:8].tolist() == [1023, 1023, 1023, 0b1011111111]


def test_runs_are_counted_along_each_direction():
    levels = np.array([[0, 0, 1], [0, 1, 1], [1, 1, 1]], dtype=np.uint8)

    assert run_lengths(levels, 0, 1)[:2].tolist() == [[1, 1, 0], [1, 1, 1]]
    assert run_lengths(levels, -1, 1)[:2].tolist() == [[1, 1, 0], [1, 1, 1]]
    assert run_lengths(levels, -1, -1)[:2].tolist() == [[3, 0, 0], [4, 1, 0]]


def test_fargs_features_of_two_stripes():
    features = fargs_features(np.array([[0, 0], [16, 16]], dtype=np.uint8)).reshape(4, 13)

    assert features[0] == pytest.approx([0.5, 0, np.log(2), 1, 1, 1, 2, 1, 0.5, 0.625, 2.5, 0.25, 0])
    assert features[2] == pytest.approx([0.5, 1, np.log(2), 0.5, -1, 2, 4, 1, 1, 0.625, 2.5, 0.25, 0])


def test_fargs_inertia_is_nothing_along_diagonal_stripes():
    stripes = (np.indices((6, 6)).sum(axis=0) % 3 * 16).astype(np.uint8)

    assert (fargs_features(stripes).reshape(4, 13)[:, 1] == 0).tolist() == [False, True, False, False]


@pytest.mark.parametrize("name", TEXTURES)
def test_a_descriptor_has_one_length_and_is_finite_on_flat_patches_too(name):
    flat, noise = np.zeros((8, 8), np.uint8), np.random.default_rng(0).integers(0, 256, (21, 34), dtype=np.uint8)

    rows = np.array([DESCRIPTORS[name](grey) for grey in (flat, noise)])

    assert np.isfinite(rows).all()
    assert (rows[0] != rows[1]).any()
