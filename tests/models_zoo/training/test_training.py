import copy
import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from imaging.errors import InputError
from imaging.masks import IGNORE
from imaging.metrics.overlap import dice
from models_zoo.networks import pretrained
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView
from models_zoo.training import fitting
from models_zoo.training import layers as training
from models_zoo.training.clicker import fit_clicker
from models_zoo.training.fitting import Budget, overlap_loss
from models_zoo.training.layers import train_layers
from models_zoo.training.muon import orthogonalised
from models_zoo.training.slice_bank import ConfirmedSlices, SliceBank
from tests.trained import LESIONS, LUNGS, UNSEEN, masks_of, models, phantom


def test_both_layers_and_their_labels_are_learned():
    unseen = phantom(UNSEEN)

    masks = masks_of(unseen.volume(), [LUNGS, LESIONS], models())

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
    assert dice(masks_of(unseen.volume(), [LESIONS], trained)["lesions"], unseen.truth("lesions")) > 0.5


def test_pixels_that_are_not_confirmed_get_no_gradient():
    logits = torch.randn((1, 3, 2, 2), requires_grad=True)
    soft_labels = torch.zeros((1, 3, 2, 2))
    soft_labels[0, 1, 0] = 1

    overlap_loss(logits, soft_labels, torch.zeros((1, 2), dtype=torch.bool)).backward()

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
    assert dice(masks_of(unseen.volume(), [LESIONS], continued)["lesions"], unseen.truth("lesions")) > 0.6
    assert continued["lesions"].clicker is not None
    assert models()["lesions"].to_bytes() == before


def test_the_record_names_only_the_scans_that_were_read_and_counts_the_steps_before(monkeypatch):
    monkeypatch.setattr(training, "READING_SECONDS", 0)
    monkeypatch.setattr("models_zoo.training.segmenter.STREAMING_SHARE", 0)
    read = []

    def truth(name, layer):
        read.append(name)
        return phantom(0).truth(layer)

    examples = [replace(phantom(0), name=f"scan-{n}", truth=partial(truth, f"scan-{n}")) for n in range(60)]

    record = train_layers(examples, [LESIONS], seconds=0, start_from=models())["lesions"].record

    assert record["examples"] == read
    assert (len(read), record["scans"], record["slices"]) == (1, 1, 24)
    assert (record["steps"], record["total_steps"]) == (20, 20 + models()["lesions"].record["steps"])


def test_background_on_an_unreviewed_slice_speaks_against_the_old_label_but_not_the_new():
    logits, background = torch.zeros((1, 3, 2, 2), requires_grad=True), torch.zeros((1, 3, 2, 2))
    background[:, 0] = 1

    overlap_loss(logits, background, torch.tensor([[False, True]])).backward()

    assert (logits.grad[0, 1] > 0).all()
    assert (logits.grad[0, 2] < 0).all()
    assert torch.allclose(logits.grad[0, 2], logits.grad[0, 0])


def right_lung_only(example, says_so):
    """As confirmed before the layer had a label for the left lung."""
    truth = np.where(example.truth("lungs") == 2, 0, example.truth("lungs"))
    unreviewed = {index: [2] for index in range(len(truth)) if says_so}
    return replace(example, truth={"lungs": truth}.get, unreviewed=lambda layer: unreviewed)


@pytest.mark.parametrize("says_so", [True, False])
def test_scans_finished_before_a_label_was_added_do_not_train_it_away(says_so):
    unseen, earlier = phantom(UNSEEN), [right_lung_only(phantom(seed), says_so) for seed in (0, 1, 2, 3)]

    trained = train_layers([*earlier, phantom(4)], [LUNGS], steps=80, start_from=models())

    mask = masks_of(unseen.volume(), [LUNGS], trained)["lungs"]
    assert dice(mask, unseen.truth("lungs"), 1) > 0.9
    assert (dice(mask, unseen.truth("lungs"), 2) > 0.85) == says_so


@pytest.mark.parametrize("says_so", [True, False])
def test_the_click_network_learns_nothing_from_background_where_nobody_looked_for_the_label(says_so):
    model, nothing = models()["lesions"], np.zeros_like(phantom(0).truth("lesions"))
    view = ScanView.of_body(phantom(0).volume(), model.settings)
    scan = ConfirmedSlices.of(view, nothing, [12], [1], {12: [1]} if says_so else {})
    bank = SliceBank([replace(scan, drafts=torch.ones((1, 1, *view.shape)))], np.random.default_rng(0))
    clicker = copy.deepcopy(model.clicker)

    fit_clicker(clicker, bank, model.settings, Budget(steps=2), lambda fraction: None)

    assert all(map(torch.equal, clicker.parameters(), model.clicker.parameters())) == says_so


def test_raising_from_the_progress_callback_cancels():
    def cancel(fraction, message):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train_layers([phantom(0)], [LESIONS], seconds=3600, on_progress=cancel)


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

    assert loaded.record | {"examples": model.record["examples"], "unlabelled_examples": []} == json.loads(
        json.dumps(model.record)
    )
    assert b"phantom-" not in model.to_bytes()
    assert b"carrier.head.bias" in model.to_bytes(), "Files of the first release name the propagator so."
    assert torch.equal(loaded.clicker.head.weight, model.clicker.head.weight)
    assert torch.equal(loaded.propagator.head.weight, model.propagator.head.weight)
    assert np.array_equal(*(masks_of(volume, [LESIONS], {"lesions": each})["lesions"] for each in (model, loaded)))


def test_a_cut_off_model_file_is_refused():
    with pytest.raises(InputError, match="damaged"):
        LayerModel.from_bytes(models()["lungs"].to_bytes()[:-100])


def test_muon_evens_out_a_gradient_whose_directions_differ_tenfold():
    gradient = torch.linalg.qr(torch.randn((36, 8))).Q.T * torch.linspace(1, 10, 8)[:, None]

    strengths = torch.linalg.svdvals(orthogonalised(gradient.reshape(8, 4, 3, 3)).flatten(1))

    assert 0.6 < strengths.min() < strengths.max() < 1.25
