import numpy as np
import pytest

from annotator.annotation.models import Proposal
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import open_reading
from annotator.scans.models import Split
from tests.factories import add_scan


@pytest.mark.parametrize(
    ("split", "readers", "layers"),
    [(Split.TRAIN, 1, {"lungs", "lesions"}), (Split.VALIDATION, 1, {"lungs"}), (Split.TRAIN, 2, set())],
)
def test_a_late_proposal_is_offered_only_in_layers_that_get_ai_help(project, lead, api, split, readers, layers):
    project.readers_per_scan = readers
    project.save()
    scan = add_scan(project, split=split)
    url = f"/api/readings/{open_reading(scan, lead).pk}/late-proposal/"
    for layer in project.layers:
        store_proposal(scan, layer, np.ones(scan.grid.shape, np.uint8), source=Proposal.Source.CLASSICAL)

    assert {offer["layer"] for offer in api.get(url).json()["slices"]} == layers
    open_reading(scan, lead)
    assert api.get(url).json()["slices"] == []
