import pytest
import torch
from torch import nn

from imaging.metrics.overlap import dice
from models_zoo.networks.architectures import ARCHITECTURES, FAST
from models_zoo.networks.covlias import SegNetDecoder
from models_zoo.networks.device import run
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.segmenter import build_segmenter
from models_zoo.training.fitting import Budget, fit
from models_zoo.training.layers import train_layers
from tests.trained import LUNGS, UNSEEN, masks_of, phantom


@pytest.mark.parametrize("name", [name for name in ARCHITECTURES if name != FAST])
def test_every_weight_learns_from_pictures_of_any_size(name):
    network, planes = build_segmenter(ARCHITECTURES[name], classes=3), torch.randn(2, 3, 37, 21)
    before = {key: weight.clone() for key, weight in network.named_parameters()}

    # ResNet's blocks start switched off, and the first step switches them on.
    fit(network, lambda: run(network, planes).square().mean(), Budget(steps=2), 1e-3, lambda fraction: None)

    assert run(network, planes).shape == (2, 3, 37, 21)
    assert [key for key, weight in network.named_parameters() if weight.equal(before[key])] == []


def test_segnet_puts_values_back_where_pooling_found_them():
    decoder = SegNetDecoder([1])
    decoder.stages[0] = nn.Identity()

    decoded = decoder([torch.tensor([[[[1.0, 2, 8, 3], [5, 4, 6, 7]]]])])

    assert decoded.tolist() == [[[[0, 0, 8, 0], [5, 0, 0, 0]]]]


def test_a_pretrained_zoo_model_learns_lungs_and_comes_back_from_its_file():
    options = {"architectures": {"lungs": "resnet-pspnet"}, "changes": {"pixel_mm": 4, "crop_pixels": 64}}
    model = train_layers([phantom(0), phantom(1)], [LUNGS], steps=30, **options)["lungs"]

    loaded = LayerModel.from_bytes(model.to_bytes())

    assert "timm/resnet50" in loaded.record["notes"][0]
    assert tuple(loaded.settings.window_hu) == (-1200, 400)
    assert (
        dice(masks_of(phantom(UNSEEN).volume(), [LUNGS], {"lungs": loaded})["lungs"], phantom(UNSEEN).truth("lungs"))
        > 0.75
    )
