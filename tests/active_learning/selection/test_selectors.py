from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from active_learning.selection.likeness import nearest_by_patient, unusual_distance
from active_learning.selection.region import Region
from active_learning.selection.selectors import SELECTORS
from active_learning.selection.stopping import Standing, standing

PLAIN = Region(0, 0, 0, 0, (0, 0, 48, 48), 1, 0.5, 1, 1, (0.5, 0.5), 1, (0, 7, 0, 2, 0, 0, 0))
LESION = {"lesion_tiles": 4, "densities": (0, 4, 0, 4, 1, 0, 0)}
VESSEL = {"lesion_tiles": 0.3, "densities": (0, 8, 0, 0, 0, 0, 1)}


def apart(*changes):
    return [replace(PLAIN, slice_index=n, depth_mm=20 * n, **change) for n, change in enumerate(changes)]


def chosen(selector, regions, count, iteration=9, seed=0):
    return [r.slice_index for r in SELECTORS[selector](regions, iteration, np.random.default_rng(seed)).choose(count)]


@pytest.mark.parametrize("selector", SELECTORS)
def test_no_selector_takes_the_same_place_twice(selector):
    regions = [PLAIN, replace(PLAIN, box=(16, 16, 64, 64)), replace(PLAIN, depth_mm=4), replace(PLAIN, scan=1)]

    assert len(chosen(selector, regions, 4)) == 2
    assert chosen(selector, [], 4) == []


def test_the_default_takes_one_lesion_for_every_three_doubts_that_are_cheap_to_settle():
    regions = apart(*[VESSEL] * 8, *[LESION | {"lesion_tiles": tiles} for tiles in (2, 4, 6, 8)])

    assert [index >= 8 for index in chosen("rilml", regions, 8)] == [True, False, False, False] * 2


def test_the_default_prefers_more_errors_and_less_drawing_and_only_candidates():
    regions = apart({}, VESSEL, VESSEL | {"wrong_tiles": 3}, LESION, {"kind": 0, "wrong_tiles": 9})

    assert chosen("rilml", regions, 5) == [3, 2, 1, 0]


@pytest.mark.parametrize("other", [{"patient": 1}, {"label_entropy": (0, 1)}, {"densities": (8, 0, 0, 0, 0, 0, 1)}])
def test_the_default_spreads_over_patients_labels_and_looks(other):
    regions = apart(
        LESION | {"patient": 2}, VESSEL | {"wrong_tiles": 1.3}, VESSEL | {"wrong_tiles": 1.2}, VESSEL | other
    )

    assert chosen("rilml", regions, 3) == [0, 1, 3]


def test_entropy_takes_the_most_uncertain():
    assert chosen("entropy", apart({}, {"entropy": 3}, {"entropy": 2}), 2) == [1, 2]


def test_only_lesion_aware_random_keeps_to_lesions():
    regions = apart({"lesion_tiles": 0}, {}, {})

    assert {chosen("random", regions, 1, seed=seed)[0] for seed in range(30)} == {0, 1, 2}
    assert {chosen("lesion_random", regions, 1, seed=seed)[0] for seed in range(30)} == {1, 2}


def test_clasp_pe_gives_a_rare_label_its_turn_and_its_noise_fades():
    common = [{"entropy": entropy, "label_entropy": (entropy, 0)} for entropy in (5, 4, 3)]
    regions = apart(*common, {"entropy": 0.2, "label_entropy": (0.1, 0.1)})

    assert chosen("clasp_pe", regions, 3) == [0, 3, 1]
    assert Counter(chosen("clasp_pe", regions, 3, iteration=1, seed=seed)[0] for seed in range(50))[0] < 35


@pytest.mark.parametrize(
    ("dice", "gains", "expected"),
    [
        (None, [], Standing.UNMEASURED),
        (0.8, [0.1], Standing.REACHED),
        (0.7, [0, 0], Standing.IMPROVING),
        (0.7, [0.2, 0.01, -0.05, 0], Standing.IMPROVING),
        (0.7, [0.2, 0.002, -0.05, 0.001], Standing.LEVELLED_OFF),
    ],
)
def test_the_loop_stops_at_its_target_or_after_three_iterations_without_gain(dice, gains, expected):
    assert standing(dice, gains, target=0.8) == expected


def test_the_nearest_regions_come_from_different_patients():
    looks, patients = np.array([[1], [2], [5], [9]], np.float32), np.array([7, 7, 3, 4])

    assert nearest_by_patient(np.zeros(1), looks, patients, 2) == [(0, 1), (2, 5)]
    assert unusual_distance(looks, patients) == 4
    assert unusual_distance(looks[:2], patients[:2]) is None
