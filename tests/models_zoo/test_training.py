import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from imaging.errors import InputError
from imaging.masks import IGNORE
from imaging.metrics.overlap import dice
from models_zoo.networks import pretrained
from models_zoo.networks.layer_model import LayerModel
from models_zoo.segment import segment
from models_zoo.training import fitting
from models_zoo.training import layers as training
from models_zoo.training.fitting import Budget, overlap_loss
from models_zoo.training.layers import train_layers
from models_zoo.training.muon import orthogonalised
from tests.trained import LESIONS, LUNGS, UNSEEN, models, phantom


def test_both_layers_and_their_labels_are_learned():
    unseen = phantom(UNSEEN)

    masks = segment(unseen.volume(), [LUNGS, LESIONS], models())

    assert all(dice(masks["lungs"], unseen.truth("lungs"), side) > 0.9 for side in (1, 2))
    assert dice(masks["lesions"], unseen.truth("lesions")) > 0.7
    assert all(dice(masks["lesions"], unseen.truth("lesions"), kind) > 0.5 for kind in (1, 2))


def test_six_confirmed_slices_are_enough_and_the_unconfirmed_ones_are_not_background():
    def two_slices_of(example):
        whole = example.truth("lesions")
        truth = np.full_like(whole, IGNORE)
        fullest = np.argsort((whole != 0).sum(axis=(1, 2)))[[-1, -5]]
        truth[fullest] = whole[fullest]
        return replace(example, truth={"lesions": truth}.get)

    trained = train_layers([two_slices_of(phantom(seed)) for seed in range(3)], [LUNGS, LESIONS], steps=70)

    assert list(trained) == ["lesions"]
    assert trained["lesions"].record["slices"] == 6
    unseen = phantom(UNSEEN)
    assert dice(segment(unseen.volume(), [LESIONS], trained)["lesions"], unseen.truth("lesions")) > 0.5


def test_pixels_that_are_not_confirmed_get_no_gradient():
    logits = torch.randn((1, 3, 2, 2), requires_grad=True)
    shares = torch.zeros((1, 3, 2, 2))
    shares[0, 1, 0] = 1

    overlap_loss(logits, shares).backward()

    assert logits.grad[0, :, 0].all()
    assert not logits.grad[0, :, 1].any()


def test_a_seed_fixes_the_weights():
    def weights(seed):
        return train_layers([phantom(0)], [LESIONS], steps=2, seed=seed)["lesions"].segmenter.head.weight

    assert torch.equal(weights(1), weights(1))
    assert not torch.equal(weights(1), weights(2))


def test_a_warm_start_keeps_what_was_learned_and_leaves_the_previous_model_alone():
    before = models()["lesions"].to_bytes()

    continued = train_layers([phantom(3)], [LESIONS], steps=4, start_from=models())

    unseen = phantom(UNSEEN)
    assert dice(segment(unseen.volume(), [LESIONS], continued)["lesions"], unseen.truth("lesions")) > 0.6
    assert continued["lesions"].clicker is not None
    assert models()["lesions"].to_bytes() == before


def test_raising_from_the_progress_callback_cancels():
    def cancel(fraction, message):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train_layers([phantom(0)], [LESIONS], seconds=3600, on_progress=cancel)


def test_a_project_too_large_for_memory_is_sampled_and_the_record_says_so(monkeypatch):
    monkeypatch.setattr(training, "BANK_BYTES", 2 * 2**20)

    record = train_layers([phantom(0)] * 500, [LESIONS], steps=1)["lesions"].record

    assert record["scans"] < 4
    assert any("left out" in note for note in record["notes"])


@pytest.mark.parametrize(("seconds", "least_steps", "steps"), [(10.5, 1, 10), (0, 1, 1), (2, 5, 5)])
def test_a_budget_stops_before_the_step_that_would_overrun_it(monkeypatch, seconds, least_steps, steps):
    taken = []
    monkeypatch.setattr(fitting.time, "monotonic", lambda: len(taken))

    for fraction in Budget(seconds, least_steps=least_steps).fractions():
        taken.append(fraction)

    assert len(taken) == steps
    assert taken == sorted(taken)
    assert taken[-1] < 1


def test_in_a_closed_network_it_trains_from_scratch_and_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(pretrained.hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(pretrained.hub.constants, "HF_HUB_OFFLINE", True)

    assert "from scratch" in train_layers([phantom(0)], [LESIONS], steps=1)["lesions"].record["notes"][0]


def test_a_folder_without_the_encoder_weights_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        train_layers([phantom(0)], [LESIONS], steps=1, encoder_weights=tmp_path)
    (tmp_path / "model.safetensors").write_bytes(models()["lungs"].to_bytes())
    with pytest.raises(InputError, match="does not hold the weights"):
        train_layers([phantom(0)], [LESIONS], steps=1, encoder_weights=tmp_path)


def test_an_unknown_architecture_is_refused_with_the_choices():
    with pytest.raises(InputError, match="choose fast"):
        train_layers([phantom(0)], [LESIONS], steps=1, architectures={"lesions": "huge"})


def test_a_model_comes_back_whole_from_its_file():
    model, volume = models()["lesions"], phantom(UNSEEN).volume()

    loaded = LayerModel.from_bytes(model.to_bytes())

    assert loaded.record == json.loads(json.dumps(model.record))
    assert torch.equal(loaded.clicker.head.weight, model.clicker.head.weight)
    assert torch.equal(loaded.carrier.head.weight, model.carrier.head.weight)
    assert np.array_equal(*(segment(volume, [LESIONS], {"lesions": each})["lesions"] for each in (model, loaded)))


def test_a_cut_off_model_file_is_refused():
    with pytest.raises(InputError, match="damaged"):
        LayerModel.from_bytes(models()["lungs"].to_bytes()[:-100])


def test_muon_evens_out_a_gradient_whose_directions_differ_tenfold():
    gradient = torch.linalg.qr(torch.randn((36, 8))).Q.T * torch.linspace(1, 10, 8)[:, None]

    strengths = torch.linalg.svdvals(orthogonalised(gradient.reshape(8, 4, 3, 3)).flatten(1))

    assert 0.6 < strengths.min() < strengths.max() < 1.25
