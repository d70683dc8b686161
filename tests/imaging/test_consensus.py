from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import cohen_kappa_score

from imaging.consensus import majority, staple
from imaging.masks import IGNORE
from imaging.metrics.agreement import Confusion

truths = arrays(np.uint8, (2, 3, 4), elements=st.sampled_from([0, 1, 2, 126, IGNORE]))


@given(st.lists(truths, min_size=2, max_size=5))
def test_majority_takes_the_label_of_more_than_half_and_leaves_the_rest_unsure(readers):
    agreed = majority(readers)

    for place in np.ndindex(agreed.shape):
        label, votes = Counter(reader[place] for reader in readers).most_common(1)[0]
        assert agreed[place] == (label if 2 * votes > len(readers) else IGNORE)


def test_staple_trusts_two_careful_readers_over_three_careless_ones():
    rng = np.random.default_rng(0)
    truth = np.zeros((4, 40, 40), dtype=np.uint8)
    truth[:, 5:20], truth[:, 25:35] = 1, 2
    readers = [
        np.where(rng.random(truth.shape) < noise, rng.integers(3, size=truth.shape, dtype=np.uint8), truth)
        for noise in (0.02, 0.02, 0.6, 0.6, 0.6)
    ]

    assert (staple(readers) != truth).mean() < 0.01 < 0.05 < (majority(readers) != truth).mean()


@given(st.lists(truths, min_size=3, max_size=3))
def test_staple_invents_no_label_and_leaves_unread_voxels_to_the_majority(readers):
    agreed, unread = staple(readers), (np.stack(readers) == IGNORE).any(axis=0)

    assert set(agreed.flat) <= {*np.stack(readers).flat, IGNORE}
    assert (agreed[unread] == majority(readers)[unread]).all()


@given(truths)
def test_readers_who_agree_get_their_own_mask_back(truth):
    assert (staple([truth] * 3) == truth).all()


@given(truths, truths)
def test_kappa_is_scikit_learns_over_the_voxels_both_were_sure_of(first, second):
    confusion = Confusion()
    for pair in zip(first, second, strict=True):
        confusion.add(*pair)
    known = (first != IGNORE) & (second != IGNORE)

    if len({*first[known], *second[known]}) > 1:
        assert confusion.kappa == pytest.approx(cohen_kappa_score(first[known], second[known]), abs=1e-9)
    else:
        assert confusion.kappa is None
