import io
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from active_learning.concepts.lexicon import lexicon
from active_learning.regions.candidates import Kind
from active_learning.regions.lattice import window
from active_learning.regions.tiles import Tiles
from active_learning.selection.engine import Answered, Engine, learn_findings
from active_learning.selection.error_data import LesionData, TileData
from active_learning.selection.error_map import ErrorMap
from active_learning.selection.fusion import Fusion
from active_learning.selection.selectors import MostWrong
from imaging.masks import IGNORE
from imaging.recipes import LUNG_LESION_RECIPE
from tests.sketched import right_side_only, sketched


@pytest.fixture(scope="module")
def cases():
    return [sketched(seed, right_side_only) for seed in range(5)]


@pytest.fixture(scope="module")
def samples(cases):
    return [(patient, TileData.of(*case)) for patient, case in enumerate(cases[:4])]


@pytest.fixture(scope="module")
def lesions(cases):
    return [(n, LesionData.of(tiles.prediction.canvas, truth, None)) for n, (tiles, truth) in enumerate(cases)]


@pytest.fixture(scope="module")
def engine(samples, lesions):
    return Engine.learn(lexicon(LUNG_LESION_RECIPE), samples, lesions)


def test_the_engine_finds_the_lesions_that_a_confident_segmenter_missed(engine, cases):
    tiles, truth = cases[4]
    error_map, wrong = ErrorMap(tiles, engine.error_model), tiles.measures(truth)[:, 0] > 0.1

    worst = MostWrong(error_map.regions(4, 4), 1, np.random.default_rng(0)).choose(1)[0]

    assert engine.error_model.trial.won
    assert engine.error_model.with_network
    assert average_precision_score(wrong, error_map.wrong[tiles.kept]) > 0.8
    assert average_precision_score(wrong, error_map.entropy[tiles.kept]) < 0.2
    assert error_map.wrong.sum() == pytest.approx(wrong.sum(), rel=0.35)
    assert (worst.kind, truth[worst.slice_index][window(worst.box)].any()) == (Kind.SUSPECT, True)
    assert error_map.explain(worst)["missed"] > 0.5 > error_map.explain(worst)["overdrawn"]


def test_an_engine_that_loses_to_entropy_ranks_as_entropy_does(samples, cases):
    def decided_by_entropy(sample):
        return replace(sample, measures=np.tile((sample.context[:, :1] > 0.2) * np.float32(0.5), 4))

    error_model = Engine.learn(
        lexicon(LUNG_LESION_RECIPE), [(patient, decided_by_entropy(each)) for patient, each in samples], []
    ).error_model

    error_map = ErrorMap(cases[4][0], error_model)
    kept = error_map.tiles.kept
    assert not error_model.trial.won
    assert not error_model.with_network
    assert (np.diff(error_map.wrong[kept][error_map.entropy[kept].argsort()]) >= 0).all()


def test_two_patients_are_too_few_to_learn_from(samples):
    assert Engine.learn(lexicon(LUNG_LESION_RECIPE), samples[:2], []).error_model is None


def test_a_stored_engine_gives_the_same_answers(engine, cases, lesions):
    engine.write(file := io.BytesIO())

    loaded = Engine.from_bytes(file.getvalue())

    tiles, features = cases[4][0], lesions[0][1].features
    assert np.array_equal(ErrorMap(tiles, loaded.error_model).wrong, ErrorMap(tiles, engine.error_model).wrong)
    assert np.array_equal(loaded.findings.margins(features)["side"], engine.findings.margins(features)["side"])


def test_readers_answers_teach_what_masks_cannot(engine, lesions):
    answered = [
        Answered(patient, features, {"pattern": "consolidation" if measures[0] > -450 else "ground glass"})
        for patient, sample in lesions
        for features, measures in zip(sample.features, sample.measures, strict=True)
    ]

    assert "pattern" not in engine.findings.svms
    assert "pattern" in learn_findings(lexicon(LUNG_LESION_RECIPE).lesion, lesions, answered).svms


def test_no_region_is_offered_where_something_is_confirmed(cases):
    tiles, truth = cases[0]
    partly = np.full_like(truth, IGNORE)
    partly[:5], partly[5, :64] = truth[:5], truth[5, :64]

    regions = ErrorMap(tiles, None).regions(0, 0, partly)

    assert {5, 6} <= {region.slice_index for region in regions}
    assert all((partly[region.slice_index][window(region.box)] == IGNORE).all() for region in regions)


def test_a_square_without_lung_is_no_candidate(cases):
    tiles, _ = cases[0]
    lungs = np.zeros_like(tiles.prediction.canvas.roi)
    lungs[:, 0, 0] = True
    stray = replace(tiles.prediction, canvas=replace(tiles.prediction.canvas, roi=lungs))

    regions = ErrorMap(Tiles.of(stray), None).regions(0, 0)

    assert {region.kind for region in regions if region.lesion_tiles} == {Kind.NONE}


def test_a_lesion_that_runs_into_an_unconfirmed_part_teaches_nothing(cases):
    tiles, truth = cases[0]
    striped = truth.copy()
    striped[:, ::2] = IGNORE

    assert LesionData.of(tiles.prediction.canvas, striped, None) is None


def test_the_trees_learn_an_interaction():
    features = np.random.default_rng(0).random((600, 3), np.float32)

    fusion = Fusion.train(
        features.repeat(4, axis=1), (features[:, 0] > 0.5) * (features[:, 1] > 0.5) * 1.0, np.ones(600)
    )

    asked = np.array([[0.8, 0.8, 0], [0.8, 0.2, 0], [0.2, 0.8, 1]]).repeat(4, axis=1)
    assert fusion(asked) == pytest.approx([1, 0, 0], abs=0.2)
