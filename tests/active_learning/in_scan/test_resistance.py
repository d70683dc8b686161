from types import SimpleNamespace

import numpy as np
import pytest

from active_learning.in_scan import open_scan
from active_learning.in_scan.resistance import resisted_removal
from imaging.grid import Grid
from imaging.volume import Volume
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.training.deriving import settings_for_scan
from tests.trained import LESIONS

FROM_CLICK_MM = np.hypot(*np.indices((100, 100)) - 50)
LESION = (FROM_CLICK_MM < 12).astype(np.uint8)
VOLUME = Volume(np.where(LESION, -300, -850).astype(np.int16)[None], Grid.axial((1, 100, 100), (1, 1, 1)))
REMOVAL = Prompt(Gesture.CLICK, 0, ((50, 50),), add=False)


@pytest.fixture
def network_removing(monkeypatch):
    """An open scan whose click network removes a disc of this radius."""

    def opened(radius_mm):
        monkeypatch.setattr(open_scan, "refine", lambda *_: LESION * (radius_mm <= FROM_CLICK_MM))
        model = SimpleNamespace(
            clicker=True,
            unknown_labels=lambda layer: [],
            refusal=lambda volume: "",
            settings=settings_for_scan(LESIONS, VOLUME),
        )
        return open_scan.OpenScan(VOLUME, LESIONS, None, model)

    return opened


def test_a_lesion_that_the_network_clings_to_is_mostly_removed_but_for_the_readers_earlier_click(network_removing):
    refined = network_removing(3).refine(LESION, REMOVAL, [Prompt(Gesture.CLICK, 0, ((50, 56),))])

    assert refined.sum() < LESION.sum() / 3
    assert refined[50, 56] == 1


def test_a_network_that_removes_most_of_the_way_to_the_contour_is_not_overruled_but_leaves_no_rim(network_removing):
    assert not resisted_removal(LESION, LESION * (FROM_CLICK_MM >= 10), REMOVAL, (1, 1))
    assert not network_removing(10).refine(LESION, REMOVAL).any()
