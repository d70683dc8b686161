import numpy as np
import pytest

from annotator.reports.overlays import window_for
from imaging.layers import Label, Layer
from tests.cases import LESIONS

ORGAN = Layer("organs", (Label(1, "Organ", "#ffffff"),))


@pytest.mark.parametrize(
    ("layer", "inside", "around", "expected"),
    [
        (ORGAN, 60, -90, (-160, 240)),
        (ORGAN, 900, 40, (-160, 900)),
        (ORGAN, 30, -850, (-850, 240)),
        (LESIONS, 60, -90, LESIONS.recipe.window_hu),
    ],
)
def test_ct_outside_the_chest_is_windowed_to_what_is_outlined(layer, inside, around, expected):
    truth = np.pad(np.ones((6, 6), np.uint8), 8)

    assert window_for(np.where(truth, inside, around), layer, truth * 0, truth, calibrated=True) == expected


def test_mr_is_windowed_to_its_own_values_however_small():
    image, empty = np.linspace(0, 0.002, 10_000, dtype=np.float32).reshape(100, 100), np.zeros((100, 100), np.uint8)

    assert window_for(image, ORGAN, empty, empty, calibrated=False) == pytest.approx((0.00001, 0.00199), abs=1e-6)
