import io
import zipfile
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from sklearn.metrics import roc_auc_score

from active_learning.diagnosis.choices import FEATURE_LEARNERS, NETWORKS, ClassifierRecipe
from active_learning.diagnosis.evidence import gradient, heat_map, weighed
from active_learning.diagnosis.recipes import extract, new_learner, trainer
from imaging.errors import InputError
from models_zoo.classifiers.backbones import BACKBONES, MissingWeights, build, frozen_network
from models_zoo.classifiers.calibrated import Calibrated, TrainingSet, cross_validate
from models_zoo.classifiers.learners import FeatureLearner


def clusters(count=90, classes=3, apart=4.0):
    labels = np.arange(count) % classes
    rows = np.random.default_rng(0).normal(size=(count, 20)) + apart * (np.arange(20) % classes == labels[:, None])
    return TrainingSet(rows, labels, np.arange(count))


def reloaded(trained, recipe, classes):
    with zipfile.ZipFile(io.BytesIO(), "w") as archive:
        trained.write(archive)
        return Calibrated.read(archive, new_learner(recipe, classes), classes)


@pytest.mark.parametrize("learner", FEATURE_LEARNERS)
def test_a_learner_tells_clusters_apart_and_is_the_same_once_stored(learner):
    examples, recipe = clusters(), ClassifierRecipe("fargs", learner)

    trained = trainer(recipe, 3)(examples.part(np.arange(60)))

    assert (trained.probabilities(examples.rows[60:]).argmax(axis=1) == examples.labels[60:]).all()
    assert (reloaded(trained, recipe, 3).probabilities(examples.rows) == trained.probabilities(examples.rows)).all()


def test_shuffled_labels_give_chance_though_patients_are_recognisable_and_features_are_selected():
    random, patients = np.random.default_rng(0), np.repeat(np.arange(120), 3)
    rows = random.normal(size=(120, 300))[patients] + random.normal(scale=0.05, size=(360, 300))
    labels = random.permutation(np.arange(120) < 40).astype(int)[patients]
    train = partial(Calibrated.train, partial(FeatureLearner, "svm", 2, keep=12))

    by_patient = cross_validate(train, TrainingSet(rows, labels, patients), 5)
    by_picture = cross_validate(train, TrainingSet(rows, labels, np.arange(360)), 5)

    assert roc_auc_score(labels, by_patient[:, 1]) == pytest.approx(0.5, abs=0.13)
    assert roc_auc_score(labels, by_picture[:, 1]) > 0.85


def test_probabilities_follow_the_true_shares_although_smote_evens_the_classes():
    examples = clusters(900, 2, apart=0.3)
    uneven = examples.part(np.flatnonzero((examples.labels == 0) | (np.arange(900) % 8 == 1)))

    risks = cross_validate(trainer(ClassifierRecipe("lbp", "bayes"), 2), uneven, 5)[:, 1]

    assert risks.mean() == pytest.approx(uneven.labels.mean(), abs=0.03)


def test_grad_cam_lights_up_where_the_telling_channel_is_active():
    examples = clusters(classes=2)
    trained = trainer(ClassifierRecipe("resnet18", "svm"), 2)(examples)
    maps = np.full((20, 4, 4), 2.0)
    maps[1::2, 3, 0] += 8

    first, second = weighed([maps[:10], maps[10:]], gradient(trained, examples.rows[1], 1, examples.rows))

    assert np.unravel_index((first + second).argmax(), (4, 4)) == (3, 0)


@pytest.mark.parametrize("name", ["cnn", "icnn"])
def test_a_small_network_learns_a_bright_band_and_points_at_it(name):
    labels, recipe = np.arange(24) % 2, ClassifierRecipe.parse(name)
    pictures = np.random.default_rng(0).integers(100, 156, (24, 64, 64), dtype=np.uint8)
    pictures[labels == 1, 8:24] = 255

    trained = reloaded(trainer(recipe, 2, steps=15)(TrainingSet(pictures, labels, np.arange(24))), recipe, 2)

    assert (trained.probabilities(pictures).argmax(axis=1) == labels).all()
    heat = heat_map(recipe, trained, np.kron(pictures[1], np.ones((2, 2), np.uint8)), 1, pictures)[1]
    assert heat[:14].sum() > 2 * heat[14:].sum()


def test_weights_that_cannot_be_downloaded_are_asked_for_and_taken_from_a_folder(tmp_path):
    with pytest.raises(MissingWeights, match=r"squeezenet1_1/model\.safetensors in the folder"):
        frozen_network("squeezenet", tmp_path)
    path = tmp_path / "squeezenet1_1" / "model.safetensors"
    path.parent.mkdir()
    path.write_text("something else")
    with pytest.raises(InputError, match="does not hold the weights"):
        frozen_network("squeezenet", tmp_path)

    save_file(build(BACKBONES["squeezenet"]).state_dict(), path)

    assert extract("squeezenet", np.zeros((2, 224, 224), np.uint8), tmp_path).shape == (2, 256 + 384 + 512)


def test_every_network_on_offer_has_the_stages_that_are_read():
    assert NETWORKS.keys() == BACKBONES.keys()
    with torch.device("meta"):
        for backbone in BACKBONES.values():
            assert set(backbone.stages) <= dict(build(backbone).named_modules()).keys()
