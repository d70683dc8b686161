"""Phantoms to learn from, and one set of models trained on them that many tests share."""

from functools import cache
from unittest.mock import patch

from fixtures.phantom import chest_phantom
from imaging.grid import Grid
from imaging.layers import preset
from imaging.volume import Volume
from models_zoo.example import Example
from models_zoo.pipeline import Pipeline
from models_zoo.training import layers as training

LUNGS, LESIONS = preset("covid")
UNSEEN = 9


@cache
def phantom(seed, shape=(24, 128, 128)):
    chest = chest_phantom(seed, shape)
    for array in (chest.hu, chest.lungs, chest.lesions):
        array.flags.writeable = False
    volume = Volume(chest.hu, Grid.axial(shape, chest.spacing_mm))
    return Example(f"phantom-{seed}", lambda: volume, {"lungs": chest.lungs, "lesions": chest.lesions}.get)


@cache
def models():
    with patch.object(training, "LEAST_CORRECTOR_STEPS", 50):
        return training.train_layers([phantom(seed) for seed in range(3)], [LUNGS, LESIONS], steps=280)


def masks_of(volume, layers, proposers=None):
    return {name: prediction.mask for name, prediction in Pipeline(layers, proposers).run(volume).items()}
