import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import Label, Layer
from imaging.layout import Layout, Plane
from imaging.metrics.overlap import dice
from imaging.volume import Volume
from models_zoo.catalogue import offered_for
from models_zoo.classical import proposal
from models_zoo.classical.methods import NO_LUNGS
from models_zoo.networks import inference
from models_zoo.networks.scan_view import neighbours
from models_zoo.networks.settings import settings_for
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import Classical, GivenMask, Prediction, Proposer
from tests.trained import LESIONS, LUNGS, UNSEEN, masks_of, models, phantom

VOLUME = phantom(UNSEEN).volume()
AIR = replace(VOLUME, voxels=np.full_like(VOLUME.voxels, -1000))


def lungs_of(volume):
    return masks_of(volume, [LUNGS], models())["lungs"]


def test_a_layer_without_a_model_gets_the_classical_proposal():
    masks = masks_of(VOLUME, [LUNGS, LESIONS], {"lesions": models()["lesions"]})

    assert np.array_equal(masks["lungs"], masks_of(VOLUME, [LUNGS], {"lungs": Classical("threshold")})["lungs"])


def test_importing_the_pipeline_loads_neither_torch_nor_scipy():
    program = "import sys, models_zoo.evaluation, models_zoo.catalogue\n"
    subprocess.run([sys.executable, "-c", program + "assert not {'torch', 'scipy'} & {*sys.modules}"], check=True)


def test_padding_values_and_an_8_bit_export_give_much_the_same_mask():
    padded = np.pad(VOLUME.voxels, ((0, 0), (20, 0), (0, 30)), constant_values=-3024)
    exported = np.interp(VOLUME.voxels, (-1350, 150), (0, 255)).astype(np.int16)

    plain = lungs_of(VOLUME)

    assert dice(lungs_of(Volume(padded, Grid.axial(padded.shape, VOLUME.grid.spacing_mm)))[:, 20:, :-30], plain) > 0.96
    assert dice(lungs_of(replace(VOLUME, voxels=exported, calibrated=False)), plain) > 0.96


def test_a_single_slice_with_oblong_pixels_is_segmented_on_its_own_grid():
    slice_mm, row_mm, column_mm = VOLUME.grid.spacing_mm
    hu = VOLUME.voxels[12:13].repeat(3, axis=2)

    mask = lungs_of(Volume(hu, Grid.axial(hu.shape, (slice_mm, row_mm, column_mm / 3))))

    assert dice(mask, phantom(UNSEEN).truth("lungs")[12:13].repeat(3, axis=2)) > 0.9


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 5, 300)])
def test_a_tiny_blank_scan_gets_a_mask_of_its_shape(shape):
    assert lungs_of(Volume(np.full(shape, -1000, np.int16), Grid.axial(shape, (1, 1, 1)))).shape == shape


def test_working_through_a_scan_in_parts_leaves_no_seams(monkeypatch):
    thin = replace(VOLUME, grid=Grid.axial(VOLUME.voxels.shape, (1, *VOLUME.grid.spacing_mm[1:])))
    whole = lungs_of(thin)
    monkeypatch.setattr(inference, "SLICES_IN_MEMORY", 8)

    assert dice(lungs_of(thin), whole) > 0.9995


def test_the_probability_agrees_with_the_mask():
    found = Pipeline([LESIONS], models()).run(VOLUME, with_probability=True)["lesions"]

    assert dice(found.probability > 127, found.mask) > 0.995


@pytest.mark.parametrize(("axes", "flips"), [((0, 1, 2), (1, 2)), ((0, 1, 2), (0, 2)), ((2, 0, 1), (1,))])
def test_the_same_scan_stored_prone_feet_first_or_sideways_gives_the_same_masks(axes, flips):
    stored = Layout(axes, flips).volume(VOLUME)

    masks = masks_of(Layout.to_standard(stored.grid).volume(stored), [LUNGS, LESIONS], models())

    assert not np.array_equal(stored.voxels, VOLUME.voxels)
    assert all(np.array_equal(masks[name], mask) for name, mask in standard_masks().items())


@cache
def standard_masks():
    return masks_of(VOLUME, [LUNGS, LESIONS], models())


def cautions(volume, layers, proposers=None):
    return {name: prediction.caution for name, prediction in Pipeline(layers, proposers).run(volume).items()}


def test_an_empty_proposal_says_why():
    assert cautions(AIR, [LESIONS]) == {"lesions": NO_LUNGS}
    assert cautions(AIR, [LUNGS, LESIONS]) == {"lungs": NO_LUNGS, "lesions": NO_LUNGS}
    assert cautions(VOLUME, [LUNGS, LESIONS], models()) == {"lungs": "", "lesions": ""}


@pytest.mark.parametrize("trained", [(), ("lungs",), ("lesions",), ("lungs", "lesions")])
def test_a_mask_is_the_same_alone_with_the_others_in_a_comparison_and_with_known_lungs(trained):
    pipeline = Pipeline([LUNGS, LESIONS], {name: models()[name] for name in trained})
    together = pipeline.run(VOLUME)

    others = [
        pipeline.run(VOLUME, ["lesions"])["lesions"],
        pipeline.using({"lungs": GivenMask(together["lungs"].mask)}).run(VOLUME)["lesions"],
        *pipeline.compare(VOLUME, "lesions", [pipeline.proposers["lesions"]]),
    ]

    assert together["lesions"].mask.any()
    assert all(np.array_equal(other.mask, together["lesions"].mask) for other in others)


def test_the_chest_is_analysed_once_for_both_layers_and_every_proposer_compared(monkeypatch):
    calls, find_air = [], proposal._find_air
    monkeypatch.setattr(proposal, "_find_air", lambda chest, method: calls.append(method) or find_air(chest, method))
    pipeline, model = Pipeline([LUNGS, LESIONS]), models()["lesions"]

    pipeline.run(VOLUME)
    list(pipeline.compare(VOLUME, "lesions", [model, model, Classical("threshold")]))

    assert calls == ["threshold"] * 2


class TwoTumours(Proposer):
    name, needs_cleaning = "two tumours", True

    def propose(self, scan, layer, *, with_probability=False):
        mask = np.zeros(scan.grid.shape, np.uint8)
        mask[:, 10:20, 10:20] = mask[:, 80:90, 80:90] = 1
        return Prediction(mask, mask * 200)


def test_any_layer_is_cleaned_against_the_one_it_lies_within_and_so_is_its_probability():
    labels, slab = (Label(1, "It", "#ffffff"),), Volume(VOLUME.voxels[:3], Grid.axial((3, 128, 128), (1, 1, 1)))
    liver = np.zeros(slab.voxels.shape, np.uint8)
    liver[:, :50, :50] = 1
    layers = [Layer("tumour", labels, within="liver"), Layer("liver", labels)]

    found = Pipeline(layers, {"liver": GivenMask(liver), "tumour": TwoTumours()}).run(slab, ["tumour"])["tumour"]

    assert np.count_nonzero(found.mask) == np.count_nonzero(found.mask[:, 10:20, 10:20]) == 300
    assert np.array_equal(found.probability, found.mask * 200)


def test_the_chest_recipes_work_under_any_names():
    layers = [replace(LUNGS, name="pulmones"), replace(LESIONS, name="opacities", within="pulmones")]

    assert all(map(np.array_equal, masks_of(VOLUME, layers).values(), masks_of(VOLUME, [LUNGS, LESIONS]).values()))
    assert "fargs" in offered_for(layers[1])
    assert settings_for(layers[0], "fast", 1) == settings_for(LUNGS, "fast", 1)


@pytest.mark.parametrize("name", ["lungs", "lesions"])
def test_a_general_layer_with_a_chest_name_gets_no_lung_logic(name):
    layer = Layer(name, LESIONS.labels)
    emphysema = replace(VOLUME, voxels=np.where(VOLUME.voxels < -500, -1024, VOLUME.voxels).astype(np.int16))

    assert not masks_of(VOLUME, [layer])[name].any()
    assert cautions(AIR, [layer]) == {name: ""}
    assert "aerated lung" in cautions(emphysema, [LESIONS], models())["lesions"]
    assert "aerated lung" not in cautions(emphysema, [layer], {name: models()["lesions"]})[name]
    assert "threshold" not in offered_for(layer)
    assert settings_for(layer, "fast", 1) == settings_for(replace(layer, name="liver"), "fast", 1)
    with pytest.raises(InputError, match="cannot propose"):
        masks_of(VOLUME, [layer], {name: Classical("fargs")})


def test_neighbours_are_about_3_mm_away_and_never_across_a_gap():
    assert neighbours(np.arange(9.0))[4].tolist() == [1, 4, 7]
    assert neighbours(np.array([0.0, 8, 16, 60])).tolist() == [[0, 0, 1], [0, 1, 2], [1, 2, 2], [3, 3, 3]]


class KnowsOnlyAxial(Proposer):
    """Marks what is bright, if it is shown axial slices."""

    name, planes = "axial", ["axial"]

    def propose(self, scan, layer, *, with_probability=False):
        mask = ((scan.stored.voxels > 0) & (Plane.of(scan.grid) is Plane.AXIAL)).astype(np.uint8)
        return Prediction(mask, mask * 200 if with_probability else None)


@pytest.mark.parametrize("axis", [1, 2])
@pytest.mark.parametrize(("slice_mm", "turned", "cautioned"), [(2, True, False), (5, True, True), (10, False, False)])
def test_a_model_of_axial_slices_gets_them_from_coronal_and_sagittal_ones(axis, slice_mm, turned, cautioned):
    voxels, layer = (
        np.random.default_rng(0).integers(-9, 9, (18, 20, 22), np.int16),
        Layer("organ", (Label(1, "Organ", "#ff0000"),)),
    )
    grid = Grid.axial(voxels.shape, [slice_mm if each == axis else 1 for each in range(3)])
    volume = Layout.to_standard(grid).volume(Volume(voxels, grid))
    pipeline = Pipeline([layer], {"organ": KnowsOnlyAxial()})

    found = pipeline.run(volume, with_probability=True)["organ"]

    assert np.array_equal(found.mask, (volume.voxels > 0) & turned)
    assert np.array_equal(found.probability, found.mask * 200)
    assert np.array_equal(pipeline.sample(volume, "organ", [1, 4]), found.mask[[1, 4]])
    assert ("are coarse" in found.caution) == cautioned
