import numpy as np

from models_zoo.cleaning import clean
from models_zoo.proposer import Prediction
from tests.trained import LESIONS, LUNGS


def two_lungs():
    mask = np.zeros((10, 50, 50), np.uint8)
    mask[:8, 5:30, 5:20], mask[:8, 5:30, 35:45] = 1, 2
    return mask


def test_a_speck_far_from_the_lungs_is_dropped():
    mask = two_lungs()
    mask[9, 48:, 48:] = 2

    clean(Prediction(mask), LUNGS, None)

    assert np.array_equal(mask, two_lungs())


def test_a_lesion_outside_the_lungs_is_dropped_but_not_one_that_sticks_out_nor_an_effusion():
    lesions = np.zeros((10, 50, 50), np.uint8)
    lesions[2, 24:40, 8:12], lesions[5, 40:44, 8:20] = 2, 3
    wanted = lesions.copy()
    lesions[7:, 41:, 41:] = 1

    clean(Prediction(lesions), LESIONS, two_lungs())

    assert np.array_equal(lesions, wanted)


def test_lesions_stay_when_no_lungs_were_found():
    lesions = two_lungs()

    clean(Prediction(lesions), LESIONS, np.zeros_like(lesions))

    assert np.array_equal(lesions, two_lungs())
