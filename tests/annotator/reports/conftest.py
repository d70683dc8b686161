from dataclasses import replace
from functools import cache

import pytest

from models_zoo.proposer import Prediction
from tests.factories import phantom_case


@cache
def barely_trained():
    from models_zoo.training.layers import train_layers
    from tests.trained import LESIONS, phantom

    return train_layers([phantom(0, (8, 64, 64))], [LESIONS], steps=1)[LESIONS.name]


@pytest.fixture
def model(monkeypatch):
    """`model(missed)` finds a phantom's truth on all but its first `missed` slices, and a stray piece in a corner.

    So does any other network while this fixture is in use, missing four.
    """
    known = {volume.voxels.tobytes(): masks for volume, masks in map(phantom_case, range(8))}

    def propose(self, scan, layer, *, with_probability=False):
        mask = known[scan.stored.voxels.tobytes()]["lungs" if layer.recipe.auxiliary else "lesions"].copy()
        mask[: self.record.get("missed", 4)] = 0
        mask[2:6, :3, :3] = 1
        return Prediction(mask, (mask > 0).astype("uint8") * 255 if with_probability else None)

    trained = barely_trained()
    monkeypatch.setattr(type(trained), "propose", propose)
    return lambda missed=4, **record: replace(trained, record=trained.record | {"missed": missed, **record})
