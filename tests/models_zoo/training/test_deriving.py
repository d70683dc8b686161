from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from active_learning.in_scan.open_scan import OpenScan
from active_learning.in_scan.prior import Start
from active_learning.regions.canvas import Canvas
from active_learning.regions.roi import roi_of
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import Label, Layer
from imaging.masks import CONFIRMED, IGNORE
from imaging.metrics.overlap import dice
from imaging.volume import Modality, Volume
from models_zoo.cleaning import keep_largest_parts
from models_zoo.example import Example
from models_zoo.networks.inference import QuarterTurns
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.settings import settings_for
from models_zoo.pipeline import Pipeline
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.proposer import Prediction
from models_zoo.training import layers as training
from models_zoo.training.deriving import derive_settings, renewed, settings_for_scan
from models_zoo.training.fingerprint import Fingerprint
from models_zoo.training.parts import PartCounts
from tests.trained import LUNGS

SHAPE = (8, 48, 48)
GRID = Grid.axial(SHAPE, (3, 2, 2))


def layer_of(*names, role=""):
    return Layer("organ", tuple(Label(value, name, "#ffffff", role) for value, name in enumerate(names, start=1)))


ORGAN = layer_of("Organ")


def disc(row=24, column=24, radius=8):
    _, down, across = np.indices(SHAPE)
    return (np.hypot(down - row, across - column) < radius).astype(np.uint8)


def mr_case(seed, gain=1.0):
    """Two sequences, of which only the second shows the organ."""
    rng = np.random.default_rng(seed)
    truth, body = disc(*rng.integers(18, 30, 2)), disc(radius=22)
    first, second = (
        Volume(np.float32(gain * (values + rng.normal(0, 0.02, SHAPE))), GRID, False, Modality.MR, name)
        for name, values in (("T1", 0.5 * body), ("FLAIR", 0.3 * body + 0.4 * truth))
    )
    return replace(first, others=(second,)), truth


def ct_of(truth, inside_hu=60):
    """A crop of an abdomen: fat, and no air."""
    return Volume(np.where(truth, inside_hu, -99).astype(np.int16), GRID)


def examples(cases):
    return [Example(str(n), lambda v=volume: v, {"organ": truth}.get) for n, (volume, truth) in enumerate(cases)]


def derived(layer, *truths, grid=GRID):
    return derive_settings(layer, "fast", [Fingerprint.of(replace(ct_of(t), grid=grid), layer, t) for t in truths])


@cache
def mr_model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "LEAST_CORRECTOR_STEPS", 1)
        trained = training.train_layers(examples(map(mr_case, range(5))), [ORGAN], steps=60, changes={"pixel_mm": 2})
    return LayerModel.from_bytes(trained["organ"].to_bytes())


def proposal(volume):
    return Pipeline([ORGAN], {"organ": mr_model()}).run(volume)["organ"]


@pytest.mark.parametrize("gain", [1, 5000])
def test_an_organ_that_only_the_second_sequence_shows_is_learned_in_any_unit(gain):
    volume, truth = mr_case(9, gain)

    assert dice(proposal(volume).mask, truth) > 0.85
    assert (mr_model().settings.clearest, mr_model().settings.single_parts) == (1, (1,))
    mr_model().check()


def test_sequences_are_found_by_name():
    volume, _ = mr_case(9)
    first, second = volume.sequences

    assert np.array_equal(proposal(replace(second, others=(first,))).mask, proposal(volume).mask)


@pytest.mark.parametrize(
    ("volume", "has"), [(mr_case(9)[0].sequences[0], "T1 (MR)"), (ct_of(disc()), "CT")], ids=["one missing", "CT"]
)
def test_a_model_refuses_other_sequences(volume, has):
    refusal = f"The model reads T1 (MR), FLAIR (MR), not {has}."

    assert (proposal(volume).mask.any(), proposal(volume).caution) == (False, f"{refusal} Nothing is proposed.")
    with pytest.raises(InputError, match="The model reads"):
        Pipeline([ORGAN], {"organ": mr_model()}).require_suitable(volume)


def test_the_classical_methods_refuse_mr():
    assert "are for CT" in Pipeline([LUNGS]).run(mr_case(0)[0])["lungs"].caution


@pytest.mark.parametrize("with_model", [True, False])
def test_clicks_and_learning_in_the_scan_work_on_mr(with_model):
    (volume, truth), model = mr_case(9), mr_model() if with_model else None
    scan = OpenScan(volume, ORGAN, lambda: Start(np.zeros_like(truth), model), model)
    click = Prompt(
        gesture=Gesture.CLICK,
        slice_index=4,
        points=(np.argwhere(truth[4]).mean(axis=0).astype(int).tolist(),),
        label=1,
        add=True,
    )
    marks = np.zeros_like(truth)
    marks[4] = truth[4] | CONFIRMED

    assert dice(scan.refine(np.zeros_like(truth[4]), click), truth[4]) > 0.7
    assert dice(scan.learn(marks)[3], truth[3]) > 0.7


def test_a_calibrated_abdomen_is_neither_rescaled_nor_clipped_nor_cut():
    truth = disc()
    volume = ct_of(truth, inside_hu=600)
    volume.voxels[:, 24, 20:28] = 400
    settings = derive_settings(ORGAN, "fast", [Fingerprint.of(volume, ORGAN, truth)])

    for each in (settings, settings_for_scan(ORGAN, volume)):
        view = ScanView.of_body(volume, replace(each, pixel_mm=2))
        picture = view.images([0])[0, 0]
        assert (view.volume, view.shape) == (volume, SHAPE[1:])
        assert picture[0, 0] < picture[24, 24] < picture[21, 24]
    canvas = Canvas.of(volume, roi_of(volume, ORGAN, None), ORGAN.recipe)
    assert np.median(canvas.hu[canvas.roi]) == pytest.approx(-99)


def test_the_region_engine_finds_the_body_in_mr():
    volume, _ = mr_case(0)

    body = roi_of(volume, ORGAN, None)

    assert dice(body, disc(radius=22)) > 0.9
    assert np.isfinite(Canvas.of(volume, body, ORGAN.recipe).levels).all()


def test_a_small_or_thin_structure_gets_finer_pixels_than_the_scan_and_a_large_one_does_not():
    assert derived(ORGAN, disc(radius=3)).pixel_mm == 1
    assert derived(ORGAN, disc(radius=20)).pixel_mm == 2
    assert derived(ORGAN, disc(radius=20) - disc(radius=17)).pixel_mm == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("layer", "truth", "mirror"),
    [
        (layer_of("Front", "Back"), disc(12) + 2 * disc(36), True),
        (layer_of("Kidney_L", "Kidney_R"), disc(12) + 2 * disc(36), False),
        (layer_of("Niere rechts", "Niere links"), disc(24, 12) + 2 * disc(24, 36), False),
        (layer_of("Milz"), disc(24, 36), False),
        (layer_of("Kidneys"), disc(24, 12) + disc(24, 36), True),
    ],
)
def test_labels_with_sides_are_never_mirrored(layer, truth, mirror):
    assert derived(layer, truth, truth).mirror == mirror


def test_sagittal_slices_are_not_mirrored_and_an_axial_model_cautions_on_them():
    sagittal = Grid.from_affine(SHAPE, np.array([[3, 0, 0, 0], [0, 0, 2, 0], [0, -2, 0, 0], [0, 0, 0, 1.0]]))

    assert not derived(ORGAN, disc(), grid=sagittal).mirror
    caution = proposal(mr_case(9)[0].regridded(sagittal, lambda voxels: voxels)).caution
    assert "sagittal slices (trained on axial)" in caution


def test_rotation_follows_how_much_the_anatomy_turns():
    layer, upright = layer_of("A", "B"), disc(12) + 2 * disc(36)

    assert derived(layer, upright, upright).rotation_degrees < 45
    assert derived(layer, upright, upright.swapaxes(1, 2)).rotation_degrees == 180


def test_the_mean_of_quarter_turns_turns_with_the_picture():
    network, planes = QuarterTurns(mr_model().segmenter), torch.randn((1, 6, 20, 28))

    upright, turned = (network(each).exp() for each in (planes, planes.rot90(1, (2, 3))))

    assert torch.allclose(upright.rot90(1, (2, 3)), turned, atol=1e-5)


def single_parts(truths, layer=ORGAN):
    counts = PartCounts(layer)
    for truth in truths:
        counts.add(truth, {})
    return counts.applied_to(settings_for(layer, "fast", 1)).single_parts


def only(truth, slices):
    return np.where(np.isin(np.arange(len(truth)), slices)[:, None, None], truth, IGNORE).astype(np.uint8)


def test_one_part_is_kept_only_on_the_evidence_of_enough_whole_scans():
    one, two = disc(), disc(24, 12) + disc(24, 36)

    assert single_parts([one] * 5) == (1,)
    assert single_parts([one] * 4) == single_parts([*[one] * 9, two]) == ()
    assert single_parts([one] * 9, layer_of("Metastasis", role="lesion")) == ()


def test_partly_confirmed_scans_mislead_neither_way():
    one, two = disc(), disc(24, 12) + disc(24, 36)

    assert single_parts([only(one, [3])] * 9) == ()
    assert single_parts([only(two, [0, 1, 2, 4, 5, 6, 7])] * 9) == ()
    assert single_parts([*[one] * 5, only(one, [1, 5])]) == (1,)


@pytest.mark.parametrize(("radius", "told"), [(2, False), (6, True)])
def test_cleaning_keeps_the_largest_part_and_tells_of_a_large_second_one(radius, told):
    wanted = disc(12, 12) + 2 * disc(36, 12, 3) + 2 * disc(44, 44, 2)

    cleaned = keep_largest_parts(Prediction(wanted + disc(12, 36, radius)), layer_of("A", "B"), [[1]])

    assert np.array_equal(cleaned.mask, wanted)
    assert ("second part of A" in cleaned.caution) == told


def test_a_larger_part_that_the_model_is_unsure_of_does_not_displace_the_one_that_it_is_sure_of():
    sure, unsure = disc(12, 12, 4), disc(32, 32, 10)

    cleaned = keep_largest_parts(Prediction(sure + unsure, 255 * sure + 200 * unsure), ORGAN, [[1]])

    assert np.array_equal(cleaned.mask, sure)
    assert "second part" in cleaned.caution


@pytest.mark.parametrize("touching", [True, False])
def test_labels_that_touch_in_the_confirmed_masks_are_kept_together(touching):
    layer, ring = layer_of("Wall", "Cavity"), disc(12, 12, 7) + disc(12, 12, 4)
    counts, apart = PartCounts(layer), disc(12, 12, 7) + 2 * disc(34, 34, 6)
    for _ in range(5):
        counts.add(ring if touching else apart, {})
    settings = counts.applied_to(settings_for(layer, "fast", 1))

    cleaned = keep_largest_parts(Prediction(ring + 2 * disc(34, 34, 6)), layer, settings.grouped([1, 2]))

    assert np.array_equal(cleaned.mask == 2, (ring if touching else apart) == 2)


def test_a_merged_label_may_have_several_parts():
    model = training.train_layers(examples([mr_case(0)]), [layer_of("A", "B")], steps=1)["organ"]
    model = replace(model, settings=replace(model.settings, single_parts=(1, 2)))

    assert model.single_parts(layer_of("A", "B")) == [[1], [2]]
    assert model.single_parts(replace(layer_of("A"), former_values=((2, 1),))) == []


def test_a_recipe_is_renewed_only_when_the_data_has_outgrown_it():
    old = derived(ORGAN, disc(radius=10))

    assert renewed(replace(old, pixel_mm=old.pixel_mm * 1.1, mirror=False), old) == replace(old, mirror=False)
    assert renewed(replace(old, pixel_mm=old.pixel_mm * 2), old).pixel_mm == old.pixel_mm * 2


def test_a_warm_start_survives_a_new_pixel_size_but_not_other_sequences():
    def trained(case):
        return training.train_layers(examples([case]), [ORGAN], steps=1, start_from={"organ": mr_model()})["organ"]

    finer, other = trained(mr_case(0)), trained((ct_of(disc()), disc()))

    assert (finer.settings.pixel_mm < 1.5, finer.total_steps) == (True, mr_model().total_steps + 1)
    assert torch.allclose(finer.segmenter.head.weight, mr_model().segmenter.head.weight, atol=0.02)
    assert (other.total_steps, other.record["notes"][0].startswith("Started afresh")) == (1, True)
