from dataclasses import replace

import numpy as np
import pytest

from active_learning.regions.canvas import Canvas
from active_learning.regions.roi import roi_of
from active_learning.regions.segmenter import label_probabilities, predict
from active_learning.regions.tiles import Tiles
from active_learning.selection.error_map import ErrorMap
from active_learning.selection.selectors import Rilml
from imaging.layers import preset
from imaging.recipes import GENERAL
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import GivenMask
from tests.annotator.guidance.conftest import ABDOMEN, abdomen_case, abdomen_models  # noqa: F401
from tests.factories import phantom_case


def test_what_the_engine_sees_is_the_cleaned_proposal(abdomen_models):  # noqa: F811
    volume, masks = abdomen_case(0)
    front = masks["liver"] * (np.arange(96)[:, None] < 38).astype(np.uint8)
    uncleaned = Pipeline(ABDOMEN, {"lesions": abdomen_models["lesions"]})
    pipeline = uncleaned.using({"liver": GivenMask(front)})
    raw, cleaned = (each.run(volume, ["lesions"])["lesions"].mask for each in (uncleaned, pipeline))

    mask, by_slice = label_probabilities(pipeline, "lesions", volume, range(6))
    probability = np.array(list(by_slice))[:, 0]

    assert 0 < cleaned.sum() < raw.sum()
    assert np.array_equal(mask, cleaned)
    assert np.array_equal(probability > 0.5, cleaned > 0)
    assert not probability[raw > cleaned].any()
    canvas = Canvas.of(volume, masks["liver"], GENERAL)
    assert np.array_equal(predict(pipeline, "lesions", volume, canvas).proposal, cleaned[canvas.frame.indices])


def test_an_organ_is_searched_in_the_body_and_its_first_region_lies_on_its_outline(abdomen_models):  # noqa: F811
    volume, _ = abdomen_case(0)
    body = roi_of(volume, ABDOMEN[0], None)
    prediction = predict(Pipeline(ABDOMEN, abdomen_models), "liver", volume, Canvas.of(volume, body, GENERAL))

    regions = ErrorMap(Tiles.of(prediction), None).regions(0, 0)

    assert body[volume.voxels > -500].mean() > 0.99 > 0.01 > body[volume.voxels < -500].mean()
    assert Rilml(regions, 1, np.random.default_rng(0)).choose(1)[0].outline_mm > 30
    assert all(region.contour_mm == 0 for region in regions if region.lesion_tiles == 0)


def test_lung_lesions_without_a_lung_layer_are_searched_in_the_lungs_and_the_body_includes_those():
    volume, masks = phantom_case(0, (8, 96, 96))
    lesions = replace(preset("lesion")[1], within="")

    assert roi_of(volume, lesions, None).astype(bool).sum() == pytest.approx((masks["lungs"] > 0).sum(), rel=0.2)
    assert roi_of(volume, replace(lesions, recipe=GENERAL), None)[masks["lungs"] > 0].all()


def test_outside_the_lungs_texture_is_taken_in_the_window_of_the_tissue():
    volume, masks = abdomen_case(0)

    canvas = Canvas.of(volume, masks["liver"], GENERAL)

    assert np.ptp(canvas.levels[canvas.roi]) == pytest.approx(np.ptp(canvas.hu[canvas.roi]) * 1274 / 400, rel=0.05)
    assert np.array_equal(Canvas.of(volume, masks["liver"], GENERAL, [2]).levels[0], canvas.levels[2])
