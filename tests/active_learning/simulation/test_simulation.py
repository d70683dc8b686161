import json
from dataclasses import replace

import numpy as np
import pytest

from active_learning.in_scan import adaptation
from active_learning.in_scan.review import Place, Review
from active_learning.simulation.click_trials import click_figures
from active_learning.simulation.effort import Effort, contour_to_draw_mm, effort_by_hand
from active_learning.simulation.simulated_reader import SimulatedReading
from active_learning.simulation.updates import Outcome, harmful_share, head_to_feet, take_updates
from active_learning.simulation.ways import WAYS, simulate
from imaging.errors import InputError
from imaging.masks import labels_of
from models_zoo.pipeline import Pipeline
from models_zoo.prompts.simulated_gestures import click_on_largest_error
from tests.trained import LESIONS, UNSEEN, models, phantom


def squares(slices):
    """Ten slices, of which `slices` hold a square."""
    mask = np.zeros((10, 20, 20), np.uint8)
    mask[slices, 5:15, 5:15] = 1
    return mask


def test_a_disc_costs_its_circumference_unless_the_contour_is_already_there():
    disc = (np.hypot(*(np.indices((100, 100)) - 50)) < 40).astype(np.uint8)

    assert contour_to_draw_mm(0 * disc, disc, (0.5, 0.5)) == pytest.approx(2 * np.pi * 20, rel=0.02)
    assert contour_to_draw_mm(disc, disc, (0.5, 0.5)) == 0
    assert effort_by_hand(squares([1, 2]), squares([2, 3]), (1, 1)) == Effort(2, 0, pytest.approx(10 * np.pi))


def test_the_click_goes_to_the_middle_of_the_largest_error():
    mask, truth = np.zeros((2, 20, 20), np.uint8)
    truth[1:4, 1:4], mask[10:15, 10:15] = 1, 2

    click = click_on_largest_error(mask, truth, 0)

    assert (click.points, click.add, click.label) == (((12, 12),), False, 2)
    assert click_on_largest_error(truth, truth, 0) is None


def test_a_slice_that_never_reaches_the_goal_counts_twenty_clicks():
    figures = click_figures([[0.5, 0.7, 0.9, 0.8], [0.1] * 21])

    assert (figures["clicks_to_0.85"], figures["dice_at_3_clicks"]) == (11, 0.45)


def test_in_anatomical_order_right_slices_count_but_empty_ones_do_not():
    reading = SimulatedReading(squares([2, 3, 4, 5]), squares([2, 3, 4, 5, 8, 9]), (1, 1))

    reading.in_anatomical_order(None)

    assert {goal: spent.slices for goal, spent in reading.reached.items()} == {0.85: 5, 0.9: 5, 0.95: 6}


def test_the_guided_reader_goes_where_the_app_says_even_when_the_reference_knows_better():
    class LastSliceFirst:
        def review(self, marks, learning):
            unconfirmed = np.flatnonzero(marks.max(axis=(1, 2)) < 128)
            return Review([Place(index, (0, 0, 1, 1), 0) for index in unconfirmed[::-1]], [], 0.5)

        def refine(self, labels, prompt, earlier):
            return labels

    reading = SimulatedReading(squares([]), squares([0]), (1, 1))

    reading.guided(LastSliceFirst(), learning=False)

    assert (reading.reached[0.9].slices, reading.reached[0.9].clicks) == (10, 1)


def test_an_update_is_harmful_by_what_it_does_to_the_untouched_slices_and_only_offers_count():
    truth = squares([2, 3, 4, 5, 6, 7])

    class ErasingSlice7:
        def learn(self, marks):
            return labels_of(marks) * (np.arange(10) != 7)[:, None, None]

    rounds = head_to_feet(truth, 3)
    outcomes = take_updates(ErasingSlice7(), truth, truth, rounds)

    assert rounds == [[0, 1, 2], [3, 4], [5, 6]]
    assert outcomes[0] == Outcome(True, 1, 1, pytest.approx(8 / 9))
    assert [outcome.offered for outcome in outcomes] == [True, False, False]
    assert harmful_share(outcomes) == 1


def test_a_simulation_reports_every_way_of_working_and_skips_scans_without_a_reference(monkeypatch):
    monkeypatch.setattr(adaptation, "STEPS", 3)
    example = phantom(UNSEEN)
    unlabelled = replace(example, name="unlabelled", truth={}.get)

    figures = json.loads(json.dumps(simulate([example, unlabelled], Pipeline([LESIONS], models()), LESIONS)))

    spent = {way: figures["effort"][way]["0.90"] for way in WAYS}
    assert figures["harmful_updates"] is not None
    assert figures["skipped"] == ["unlabelled"]
    assert figures["slices_saved"] == pytest.approx(
        spent["fixed_proposal"]["slices"] / spent["full_loop"]["slices"], abs=1e-3
    )
    assert spent["full_loop"]["slices"] < spent["from_nothing"]["slices"]
    assert spent["full_loop"]["contour_mm"] < spent["from_nothing"]["contour_mm"] / 2
    assert figures["dice_at_3_clicks"] > figures["clicks"]["dice_at_0_clicks"]
    with pytest.raises(InputError, match="reference mask"):
        simulate([unlabelled], Pipeline([LESIONS]), LESIONS)
