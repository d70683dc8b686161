"""A model takes over only once it is measured as better, and what is in use has one figure."""

import copy
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch

from annotator.administration.deleting import delete_patients
from annotator.administration.label_changes import add_label, merge_label
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.annotation.readings import open_reading
from annotator.iterations.choosing import choose
from annotator.iterations.held_back import choose_slices
from annotator.iterations.in_use import in_use, pipeline_of
from annotator.iterations.scheduling import record_iteration
from annotator.iterations.summary import describe_in_use
from annotator.projects.services import create_project
from annotator.scans.models import Split
from imaging.layers import Layer
from imaging.masks import IGNORE
from imaging.metrics.overlap import dice
from models_zoo.networks.layer_model import LayerModel
from models_zoo.proposer import Prediction
from models_zoo.training import layers as training
from tests.annotator.iterations.versions import add_confirmed, offer
from tests.factories import add_scan, make_project, phantom_case, run_jobs
from tests.teamwork import save
from tests.trained import LESIONS, UNSEEN, models, phantom

pytestmark = pytest.mark.django_db(transaction=True)

LARGE = (24, 128, 128)


@pytest.fixture
def custom(lead):
    """Nothing proposes its layer, so any model that finds something is better."""
    return create_project("Custom", [Layer("lesions", LESIONS.labels)], lead=lead)


def blind(model):
    segmenter = copy.deepcopy(model.segmenter)
    with torch.no_grad():
        segmenter.head.bias[:4] += 1000
    return replace(model, segmenter=segmenter)


def used(project, layer="lesions"):
    project.refresh_from_db()
    return next(each for each in describe_in_use(project) if each["layer"] == layer)


def iterate(project):
    record_iteration(project, seconds=1)
    run_jobs()
    return project.model_versions.filter(layer__name="lesions").last()


def test_a_model_that_swaps_two_labels_loses(custom):
    add_confirmed(custom, UNSEEN, Split.VALIDATION, ["lesions"], LARGE)
    right = offer(custom, {"lesions": models()["lesions"]}).versions.get()

    swapped = offer(custom, {"lesions": replace(models()["lesions"], values=[2, 1, 3])}).versions.get()

    assert (right.accepted, swapped.accepted) == (True, False)
    assert swapped.validation_dice < right.validation_dice - 0.2
    assert set(used(custom)["label_dice"]) >= {"Ground glass"}


def test_a_model_keeps_its_figure_though_its_iterations_lung_model_was_rejected(project):
    add_confirmed(project, UNSEEN, Split.VALIDATION, shape=LARGE)
    first = offer(project, {"lesions": models()["lesions"], "lungs": blind(models()["lungs"])})
    lungs, lesions = first.versions.all()
    project.model_versions.filter(pk=lesions.pk).update(active=True)

    second = offer(project, {"lesions": blind(models()["lesions"])}).versions.get()

    assert (lungs.accepted, second.accepted) == (False, False)
    assert second.previous_dice == lesions.validation_dice == used(project)["dice"]
    mask, truth = pipeline_of(project).run(phantom(UNSEEN).volume())["lesions"].mask, phantom(UNSEEN).truth("lesions")
    present = set(np.union1d(mask, truth)) - {0}
    assert lesions.validation_dice == pytest.approx(np.mean([dice(mask, truth, value) for value in present]))


def test_the_figure_follows_a_rollback_a_classical_choice_and_a_deletion(project, api):
    patients = [add_confirmed(project, seed, Split.VALIDATION, shape=LARGE).patient for seed in (UNSEEN, 10)]
    version = offer(project, {"lesions": blind(models()["lesions"])}).versions.get()
    assert (used(project)["method"], used(project)["dice"]) == ("threshold", pytest.approx(version.previous_dice))

    api.post(f"/api/projects/{project.pk}/models/{version.pk}/activate/")
    assert (used(project)["iteration"], used(project)["dice"]) == (1, 0)

    choose(project, {"lesions": "fargs"})
    assert (used(project)["method"], used(project)["dice"]) == ("fargs", None)
    run_jobs()
    assert used(project)["patients"] == 2

    delete_patients(project, project.patients.filter(pk=patients[0].pk))
    assert used(project)["patients"] == 1
    assert version.previous_dice == version.scores.get().previous_dice


def test_a_patient_is_scored_over_the_confirmed_voxels_of_all_their_scans(lead):
    project, proposed, wanted = make_project(labels="lesion", lead=lead), [], []
    for seed in (1, 2):
        volume, masks = phantom_case(seed)
        truth = np.minimum(masks["lesions"], 1)
        truth[::2] = IGNORE
        scan = add_scan(project, volume, name=f"date{seed}", patient="one", split=Split.VALIDATION)
        store_confirmed(scan, {"lesions": truth}, source=Reading.Source.IMPORTED)
        proposed.append(pipeline_of(project).run(volume)["lesions"].mask)
        wanted.append(truth)

    choose(project, {"lesions": "threshold"})
    run_jobs()

    assert used(project)["dice"] == pytest.approx(dice(np.concatenate(proposed), np.concatenate(wanted)))
    assert (used(project)["patients"], used(project)["assisted"]) == (1, False)


def test_without_a_validation_patient_a_brief_training_does_not_take_over(project, lead, monkeypatch):
    taught, train = [], training.train_layers

    def watched(examples, *arguments, **options):
        taught.append({index for index, plane in enumerate(examples[0].truth("lesions")) if plane.min() != IGNORE})
        return {name: blind(model) for name, model in train(examples, *arguments, **options).items()}

    monkeypatch.setattr("annotator.iterations.training.train_layers", watched)
    reading, truth = open_reading(add_scan(project, phantom(0).volume()), lead), phantom(0).truth("lesions")
    six = np.flatnonzero(truth.any(axis=(1, 2)))[2:8].tolist()
    revision = save(reading, "lesions", truth, six)

    version = iterate(project)

    learned = version.learned_truths.get()
    assert (learned.reading, learned.revision, learned.held_back) == (reading, revision.number, six[2:4])
    assert taught == [set(six) - set(six[2:4])]
    assert (version.active, in_use(project)["lesions"].method) == (False, "threshold")
    assert "On 2 confirmed slices that it did not train on, its Dice was 0.000" in version.record["verdict"]


def test_a_model_that_wins_on_held_back_slices_takes_over_and_they_stay_held_back(custom, monkeypatch):
    def trained(examples, *_, **__):
        record = models()["lesions"].record | {"examples": [examples[0].name], "scans": 1, "slices": 12}
        return {"lesions": replace(models()["lesions"], record=record)}

    monkeypatch.setattr("annotator.iterations.training.train_layers", trained)
    read, _unread = (add_confirmed(custom, seed, layers=["lesions"], shape=LARGE) for seed in (UNSEEN, 10))

    first, second = iterate(custom), iterate(custom)

    assert (first.accepted, second.accepted) == (True, False), "The second is the same, and so no better."
    assert first.learned_truths.get().held_back == second.learned_truths.get().held_back != []
    assert (first.iteration.scans, first.iteration.slices, [*first.patients.all()]) == (1, 12, [read.patient])


def test_slices_that_the_model_in_use_has_learned_from_are_never_held_back():
    truth = np.ones((12, 2, 2), np.uint8)

    assert choose_slices(truth, used=range(8), held_before=[3]) == [3, 9, 10]
    assert choose_slices(truth[:1], used=(), held_before=()) == []


def test_a_model_goes_on_proposing_and_training_after_its_labels_change(custom):
    add_confirmed(custom, 1, layers=["lesions"], shape=LARGE)
    offer(custom, {"lesions": models()["lesions"]})
    before = pipeline_of(custom).run(phantom(UNSEEN).volume())["lesions"].mask

    merge_label(custom, custom.layer("lesions"), 2, into=1)
    add_label(custom, custom.layer("lesions"), name="Cavity", color="#123456")

    after = pipeline_of(custom).run(phantom(UNSEEN).volume())["lesions"].mask
    assert dice(after, before) > 0.99
    assert (2 in before, 2 in after) == (True, False)
    assert any("Continued" in note for note in iterate(custom).record["notes"])


def test_a_lung_model_that_would_cost_the_lesions_their_dice_is_not_used(project):
    add_confirmed(project, UNSEEN, Split.VALIDATION, ["lesions"], LARGE)
    lesions = offer(project, {"lesions": models()["lesions"]}).versions.get()
    # It marks only the corners of the picture as lung, so every lesion is cleared as a stray.
    corner = np.zeros(LARGE, np.uint8)
    corner[:, :8, :8] = 1
    propose = LayerModel.propose

    def in_the_corner(model, scan, layer, **options):
        return Prediction(corner.copy()) if layer.recipe.auxiliary else propose(model, scan, layer, **options)

    with patch.object(LayerModel, "propose", in_the_corner):
        lungs = offer(project, {"lungs": models()["lungs"]}).versions.get()

    assert not lungs.active
    assert (
        f"lower the validation Dice of lesions from {lesions.validation_dice:.3f} to 0.000" in lungs.record["verdict"]
    )
    assert used(project)["dice"] == lesions.validation_dice
