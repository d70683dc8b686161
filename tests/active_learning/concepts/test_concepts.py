import json
from dataclasses import asdict

import numpy as np
import pytest

from active_learning.concepts.findings import interview
from active_learning.concepts.lexicon import Concept, Lexicon, lexicon
from active_learning.concepts.observer import Observer, Rows, observation_of
from active_learning.concepts.svm import Svm
from active_learning.network.tree import UNKNOWN
from imaging.errors import InputError
from imaging.recipes import LUNG_LESION_RECIPE

SIDE, SIZE, TWIN = (Concept(name, name, "all", ["no", "yes"]) for name in ("side", "size", "twin"))
PATTERN = Concept("pattern", "Pattern", "all", ["haze", "artefact"], dismissed_by="artefact")


def noise(rows, columns=20, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns)).astype(np.float32)


@pytest.fixture(scope="module")
def observer():
    """The side can be seen. The size cannot, but its twin always equals it. Nobody has answered about the pattern."""
    features, size = noise(400), np.random.default_rng(1).integers(2, size=400)
    states = np.column_stack([np.full(400, UNKNOWN), features[:, 0] > 0, size, size])
    return Observer.learn([PATTERN, SIDE, SIZE, TWIN], Rows(features, states, np.arange(400) % 5))[0]


def test_an_svm_finds_three_classes_in_one_telling_feature_among_many():
    training, tried = noise(300, 40), noise(200, 40, seed=1)

    svm = Svm.train(training, np.digitize(training[:, 7], [-0.5, 0.5]) + 1)

    assert np.mean(svm.margins(tried, 4).argmax(axis=1) == np.digitize(tried[:, 7], [-0.5, 0.5]) + 1) > 0.85


def test_an_svm_that_only_recognises_patients_is_not_trusted():
    patients = np.arange(360) % 12
    features = np.eye(12, dtype=np.float32)[patients] + noise(360, 12) / 20

    learned, _ = Observer.learn([SIDE], Rows(features, (patients % 2)[:, None], patients))

    assert np.mean(learned.margins(features)["side"].argmax(axis=1) == patients % 2) == 1
    assert learned.tree.tables[observation_of("side")].reshape(2, 2, -1).sum(axis=2).trace() / 2 < 0.65


def test_one_patient_is_too_few_for_any_svm():
    features = noise(100)

    assert not Observer.learn([SIDE], Rows(features, (features[:, :1] > 0) * 1, np.zeros(100, int)))[0].svms


def test_an_interview_asks_what_is_unlearned_then_what_is_doubtful_and_infers_the_rest(observer):
    features = np.eye(20, dtype=np.float32)[0] * 2

    def after(**answers):
        return interview(observer.concepts, observer, features, answers)

    assert after().question == "pattern"
    assert after(pattern="haze").question in ("size", "twin")
    last = after(pattern="haze", size="yes")
    assert last.question is None
    assert {name: state for name, (state, _) in last.inferred.items()} == {"side": "yes", "twin": "yes"}
    assert (after(pattern="artefact").question, after(pattern="artefact").inferred) == (None, {})


def test_a_concept_whose_states_were_edited_is_asked_again(observer):
    edited = Concept("side", "Side", "all", ["right", "left", "both"])

    outcome = interview([edited, SIZE], observer, noise(1)[0], {"side": "yes"})

    assert (outcome.question, list(outcome.inferred)) == ("side", ["size"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cuts": [3, 1]}, "rising cuts"),
        ({"measure": "colour"}, "no measure 'colour'"),
        ({"states": ["one"]}, "different states"),
        ({"name": "pattern"}, "distinct concepts"),
        ({"name": "the root"}, "letters, digits"),
        ({"cut": 1}, "unknown field"),
    ],
)
def test_a_faulty_lexicon_is_refused_with_the_cause(change, message):
    stored = json.loads(
        json.dumps({part: list(map(asdict, each)) for part, each in lexicon(LUNG_LESION_RECIPE)._asdict().items()})
    )
    stored["lesion"][1] |= change

    with pytest.raises(InputError, match=message):
        Lexicon.from_json(stored)
