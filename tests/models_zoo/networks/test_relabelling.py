from dataclasses import replace

import numpy as np
import pytest
import torch

from imaging.layers import Label
from imaging.metrics.overlap import dice
from models_zoo.networks.architectures import ARCHITECTURES
from models_zoo.networks.inference import slice_probabilities
from models_zoo.networks.relabelling import groups_of, trainable_copy, with_new_head
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.segmenter import build_segmenter
from models_zoo.training.layers import train_layers
from tests.trained import LESIONS, LUNGS, UNSEEN, masks_of, models, phantom

VOLUME = phantom(UNSEEN).volume()
GLASS, CONSOLIDATION, EFFUSION = LESIONS.labels
NODULE = Label(4, "Nodule", "#ffffff")
MERGED = replace(LESIONS, labels=(GLASS, EFFUSION), former_values=((2, 1),))
RETIRED = replace(LESIONS, labels=(CONSOLIDATION, EFFUSION), former_values=((1, 0),))
ADDED = replace(LESIONS, labels=(NODULE, *LESIONS.labels))


def probabilities(layer):
    model = models()[layer.name]
    return torch.stack(list(slice_probabilities(model, layer, ScanView.of_body(VOLUME, model.settings)))).float()


def test_merged_probabilities_add_up_retired_ones_go_and_a_new_label_has_none():
    before = probabilities(LESIONS)

    assert torch.allclose(probabilities(MERGED)[:, 0], before[:, :2].sum(dim=1), atol=2e-3)
    assert torch.allclose(probabilities(RETIRED), before[:, 1:], atol=2e-3)
    assert torch.allclose(probabilities(ADDED)[:, 1:], before, atol=2e-3)
    assert not probabilities(ADDED)[:, 0].any()
    assert not probabilities(replace(LUNGS, labels=(*LUNGS.labels, Label(3, "", "", "left_lung"))))[:, 2].any()


@pytest.mark.parametrize("layer", [LUNGS, LESIONS])
def test_reordering_labels_changes_no_voxel(layer):
    reordered = replace(layer, labels=layer.labels[::-1])

    assert np.array_equal(*(masks_of(VOLUME, [each], models())[layer.name] for each in (layer, reordered)))


@pytest.mark.parametrize("layer", [MERGED, RETIRED])
def test_adaptation_starts_from_the_very_same_answers(layer):
    model, planes = models()["lesions"], torch.randn(1, 3, 32, 32)

    copy = trainable_copy(model.segmenter, model.values, layer)

    assert torch.allclose(copy(planes), model.segmenter_for(layer)(planes), atol=1e-4)


@pytest.mark.parametrize("architecture", ["fast", "segnet"])
def test_a_new_head_keeps_each_labels_own_weights(architecture):
    segmenter, planes = build_segmenter(ARCHITECTURES[architecture], classes=4).eval(), torch.randn(1, 3, 32, 32)

    widened = with_new_head(segmenter, groups_of([1, 2, 3], ADDED))

    assert torch.allclose(widened(planes)[:, [0, 2, 3, 4]], segmenter(planes), atol=1e-4)


@pytest.mark.parametrize("layer", [MERGED, ADDED])
def test_training_goes_on_from_the_weights_after_a_change_of_labels(layer):
    def relabelled(example):
        return replace(example, truth=lambda name: layer.relabelled(example.truth(name)))

    trained = train_layers([relabelled(phantom(3))], [layer], steps=4, start_from=models())

    assert trained["lesions"].values == layer.values
    assert trained["lesions"].clicker is not None
    assert dice(masks_of(VOLUME, [layer], trained)["lesions"], relabelled(phantom(UNSEEN)).truth("lesions"), 1) > 0.5
