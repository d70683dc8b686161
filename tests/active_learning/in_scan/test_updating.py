from dataclasses import dataclass

import numpy as np
import pytest
import torch

from active_learning.in_scan.updating import Updates
from active_learning.in_scan.weighing import Weighing
from imaging.grid import Grid
from imaging.masks import CONFIRMED, confirm
from imaging.volume import Volume
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.settings import Settings

SHAPE = (20, 40, 40)
SETTINGS = Settings("fast", 2, (-1000, 200), 1, 0, 0, 0, mirror=False, time_share=1, correctors_share=0)
VIEW = ScanView(Volume(np.zeros(SHAPE, np.int16), Grid.axial(SHAPE, (5, 2, 2))), SETTINGS, (slice(0, 40), slice(0, 40)))
# A column of 100 voxels a slice.
PROPOSAL = np.zeros(SHAPE, np.uint8)
PROPOSAL[:, :10, :10] = 1
# Ever less likely towards the last voxel, so that no two tie.
FALLING = torch.linspace(0.1, 0, int(np.prod(SHAPE))).reshape(SHAPE)


@dataclass
class Believing:
    probability: torch.Tensor
    learned: list[int]
    from_model: bool
    view = VIEW

    def labels(self, index):
        return (self.probability[index] > 0.5).byte().numpy()


def offer(updates, probability, marks, from_model=False):
    confirmed = marks.max(axis=(1, 2)) >= CONFIRMED
    belief = Believing(probability, np.flatnonzero(confirmed).tolist(), from_model)
    return updates.offer(belief, marks, np.flatnonzero(~confirmed).tolist())


def corrected(marks, index, rows):
    """With one slice confirmed, on which the column has this many rows."""
    marks = marks.copy()
    marks[index] = confirm(np.pad(np.ones((rows, 10), np.uint8), ((0, 40 - rows), (0, 30))))
    return marks


@pytest.mark.parametrize("probability", [0.0, 0.9])
def test_a_slice_that_was_right_is_no_evidence_for_any_change(probability):
    assert np.array_equal(offer(Updates(PROPOSAL), probability + FALLING, corrected(PROPOSAL, 0, 10)), PROPOSAL)


def test_an_update_adds_about_the_share_that_the_reader_added():
    labels = offer(Updates(PROPOSAL), 0.9 + FALLING, corrected(PROPOSAL, 0, 12))

    # 20 voxels of that slice's 100 and a typical one's 100 are odds of 1 to 9, on the 1,900 of the other slices.
    assert np.count_nonzero(labels[1:]) == 1900 + 1900 // 9


def test_removal_reaches_only_as_far_as_20_mm_from_what_the_reader_removed():
    proposal = PROPOSAL.copy()
    proposal[:, 30:, 30:] = 1
    marks = proposal.copy()
    marks[0] = confirm(proposal[0] - PROPOSAL[0])

    labels = offer(Updates(proposal), FALLING, marks)

    assert not labels[:4, :10, :10].any()
    assert labels[4:, :10, :10].all()
    assert labels[:, 30:, 30:].all()


# Slices are 5 mm apart. Odds of 1 to 9 reach 27 mm, those of 3 to 7 reach 46 mm, and infinite ones have no limit.
@pytest.mark.parametrize(
    ("from_model", "rows", "last_slice"), [(True, 12, 5), (True, 16, 9), (True, 30, 19), (False, 12, 19)]
)
def test_additions_to_a_models_proposal_reach_farther_the_more_the_reader_added(from_model, rows, last_slice):
    wanted = PROPOSAL.copy()
    wanted[:, 10, :10] = 1

    labels = offer(Updates(PROPOSAL), 0.8 * torch.from_numpy(wanted), corrected(PROPOSAL, 0, rows), from_model)

    assert np.array_equal(labels[1 : last_slice + 1], wanted[1 : last_slice + 1])
    assert np.array_equal(labels[last_slice + 1 :], PROPOSAL[last_slice + 1 :])


def test_an_empty_proposal_takes_all_that_is_clear_and_nothing_doubtful():
    probability = torch.from_numpy(0.53 + 0.3 * PROPOSAL).float()

    assert np.array_equal(offer(Updates(0 * PROPOSAL), probability, corrected(0 * PROPOSAL, 0, 10)), PROPOSAL)


def test_a_correction_is_evidence_once_whether_or_not_its_update_is_taken():
    updates, marks = Updates(PROPOSAL), corrected(PROPOSAL, 0, 12)
    first = offer(updates, 0.9 + FALLING, marks)

    asked_again = offer(updates, 0.9 + FALLING, marks)
    once_taken = offer(updates, 0.9 + FALLING, corrected(first, 0, 12))

    assert np.array_equal(asked_again, first)
    assert np.array_equal(once_taken, first)
    assert np.array_equal(offer(Updates(PROPOSAL), 0.9 + FALLING, corrected(first, 0, 12)), first)  # After a restart.


def test_withdrawing_a_wrong_slice_offers_the_way_back_from_its_update():
    updates = Updates(PROPOSAL)
    taken = offer(updates, 0.9 + FALLING, corrected(corrected(PROPOSAL, 19, 10), 0, 12))

    labels = offer(updates, torch.from_numpy(PROPOSAL).float(), corrected(taken, 19, 10))

    assert taken[1:].sum() > PROPOSAL[1:].sum()
    assert np.array_equal(labels, PROPOSAL)


def test_an_unsure_network_is_calibrated_and_counts_only_if_it_fits_better_than_the_proposal():
    wanted, proposed = torch.arange(10) < 4, torch.arange(10) < 2
    found = torch.linspace(0.25, 0.025, 10)

    weighing = Weighing.of(found, proposed, wanted, typical_pixels=2)

    assert weighing == Weighing(pytest.approx(0.5 + 0.4 * 2 / 10), pytest.approx(0.175))
    assert weighing.calibrated(found[None])[0, 3] == pytest.approx(0.5)
    assert Weighing.of(found.flip(0), proposed, wanted, typical_pixels=2).weight == 0
