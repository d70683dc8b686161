import zlib

import numpy as np
import pytest

from imaging.errors import InputError
from imaging.masks import CONFIRMED, IGNORE, UNSURE, pack_slice, truth_of, unpack_slice


def test_only_confirmed_sure_voxels_are_truth():
    marks = np.array([0, 2, UNSURE, CONFIRMED, CONFIRMED | 2, CONFIRMED | UNSURE], np.uint8)

    assert truth_of(marks).tolist() == [IGNORE, IGNORE, IGNORE, 0, 2, IGNORE]


def test_a_turned_view_is_packed_row_by_row():
    voxels = np.arange(6, dtype=np.uint8).reshape(2, 3).T

    assert unpack_slice(pack_slice(voxels), (3, 2)).tolist() == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize(
    "packed",
    [b"", b"not zlib", zlib.compress(bytes(5)), zlib.compress(bytes(10**7)), zlib.compress(bytes(6))[:-2]],
    ids=["empty", "garbage", "short", "huge", "truncated"],
)
def test_a_slice_of_the_wrong_size_is_refused(packed):
    with pytest.raises(InputError, match="mask slice"):
        unpack_slice(packed, (2, 3))
