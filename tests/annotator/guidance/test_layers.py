"""Guidance for layers that are not lung lesions, and for layers that change."""

import base64
import io

import numpy as np
from django.core.files.storage import default_storage
from PIL import Image

from active_learning.regions.lattice import window
from annotator.administration.label_changes import add_label, merge_label
from annotator.administration.layer_changes import change_layer, set_layer_retired
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.annotation.readings import open_reading
from annotator.guidance.exporting import findings_by_scan
from annotator.guidance.models import Assessment, ErrorData, LearnedEngine, Region
from annotator.guidance.queue import queued
from annotator.iterations.choosing import choose
from annotator.jobs.kinds import Queue
from annotator.projects.models import Project
from imaging.layers import LESIONS
from tests.annotator.guidance.conftest import deepest
from tests.annotator.guidance.test_ranking import confirm_region
from tests.factories import run_jobs

LAYERS = ["liver", "lesions"]


def test_each_layer_of_an_abdomen_gets_an_engine_regions_a_heat_map_and_similar_regions(abdomen, api, lead):
    confirmed, (scan,) = abdomen.add(4, confirmed=True), abdomen.add()
    summary = abdomen.rank()
    url, heats = f"/api/readings/{open_reading(scan, lead).pk}/", {}

    for layer in LAYERS:
        listed = api.get(f"{url}regions/?layer={layer}").json()
        region = listed["regions"][0]
        similar = api.get(f"{url}regions/{region['id']}/similar/").json()["regions"]
        heats[layer] = np.asarray(Image.open(io.BytesIO(api.get(f"{url}uncertainty/2/?layer={layer}").content)))
        networks = api.get(f"{abdomen.url}learning/?layer={layer}").json()["networks"]

        assert {(each["layer"], each["in_lungs"]) for each in listed["regions"]} == {(layer, False)}
        assert len({each["scan"] for each in similar} & {each.pk for each in confirmed}) == 3
        assert {name for each in similar for name in each["labels"]} <= {abdomen.project.layer(layer).labels[0].name}
        assert "Part missed" in {node["title"] for node in networks[0]["nodes"]}
        assert "needs_correction" in api.get(f"{abdomen.url}learning/networks/errors/?layer={layer}").text
        # A lung window would show all of this tissue as nearly white.
        assert np.median(Image.open(io.BytesIO(base64.b64decode(similar[0]["picture"].split(",")[1])))) < 200

    assert all(heat.any() for heat in heats.values())
    assert not heats["lesions"][:, 66:].any()  # Beyond the liver.
    assert api.get(f"{url}regions/").json() == api.get(f"{url}regions/?layer=liver").json()
    assert (ErrorData.objects.count(), LearnedEngine.objects.count()) == (8, 2)
    scan.refresh_from_db()
    assert scan.priority == sum(Assessment.objects.values_list("priority", flat=True))
    assert "lung" not in summary + scan.priority_reason


def test_the_queue_mixes_the_layers_and_confirming_one_leaves_the_other_open(abdomen, api, lead):
    abdomen.add()
    abdomen.rank()
    first, second, *_ = regions = api.get(f"{abdomen.url}regions/").json()["regions"]
    Region.objects.filter(pk=second["id"]).update(figures=Region.objects.get(pk=first["id"]).figures)

    confirm_region(abdomen, lead, first)

    assert [region["layer"] for region in regions[:4]] == LAYERS * 2
    assert api.post(f"{abdomen.url}regions/next/", {"after": first["id"]}).json()["region"]["id"] == second["id"]
    assert [region["outcome"] for region in api.get(f"{abdomen.url}regions/").json()["regions"][:2]] == [
        "confirmed",
        "open",
    ]
    assert abdomen.masks[first["scan"]]["liver"][first["slice"]][window(first["box"])].any()


def test_a_layer_that_is_finished_already_is_not_ranked(abdomen):
    (scan,) = abdomen.add()
    store_confirmed(scan, {"liver": abdomen.masks[scan.pk]["liver"]}, source=Reading.Source.IMPORTED)

    abdomen.rank()

    assert list(Assessment.objects.values_list("layer__name", flat=True)) == ["lesions"]


def test_each_layer_has_its_own_findings_and_none_is_asked_about_lungs(abdomen, api, lead):
    (scan,) = abdomen.add()
    url, point = f"/api/readings/{open_reading(scan, lead).pk}/findings/", deepest(abdomen.masks[scan.pk]["lesions"])

    liver, lesion = api.post(url, point).json(), api.post(url, point | {"layer": "lesions"}).json()
    one = f"{url}{lesion['id']}/"
    api.patch(one, {"answers": {"texture": "homogeneous"}}, format="json")

    listed = api.get(f"{url}?layer=lesions").json()
    assert [each["name"] for each in listed["concepts"]] == ["texture", "margin", "contrast", "size", "shape"]
    assert [each["id"] for each in listed["findings"]] == [lesion["id"]]
    assert [each["inferred"]["contrast"]["state"] for each in (liver, lesion)] == ["brighter", "darker"]
    assert [each["inferred"]["size"]["state"] for each in (liver, lesion)] == ["over 40 mm", "15 to 40 mm"]
    assert api.patch(one, {"answers": {"pattern": "ground glass"}}, format="json").status_code == 400
    change_layer(abdomen.project, abdomen.project.layer("lesions"), name="metastases")
    exported = [(each["layer"], each["answered"]) for each in findings_by_scan(abdomen.project)[scan.pk]]
    assert exported == [("liver", {}), ("metastases", {"texture": "homogeneous"})]


def test_an_unknown_or_auxiliary_layer_is_refused(study, api):
    assert "auxiliary" in api.get(f"{study.url}learning/?layer=lungs").json()["detail"]
    assert "no layer" in api.patch(f"{study.url}learning/", {"layer": "liver", "target_dice": 0.5}).json()["detail"]
    assert api.post(f"{study.url}learning/accept/", [], format="json").status_code == 400


def test_a_change_of_labels_voids_what_was_derived_and_the_model_ranks_again(study, api):
    study.add(2, confirmed=True), study.add()
    study.rank()
    project, files = study.project, [row.file for model in (ErrorData, Assessment) for row in model.objects.all()]
    before, (first, second, *_) = Region.objects.first().figures, study.project.layer(LESIONS).values

    merge_label(project, project.layer(LESIONS), second, into=first)

    assert api.get(f"{study.url}regions/").json()["regions"] == []
    run_jobs(Queue.PROPOSALS)
    assert not any(map(default_storage.exists, files))
    assert len(queued(project).first().figures["label_entropy"]) == len(before["label_entropy"]) - 1
    add_label(project, project.layer(LESIONS), name="Nodule", color="#ffffff")
    run_jobs(Queue.PROPOSALS)
    assert len(queued(project).first().figures["label_entropy"]) == len(before["label_entropy"])


def test_choosing_a_classical_method_clears_the_order_and_the_queue(study, api):
    study.add()
    api.patch(f"{study.url}learning/", {"selector": "entropy"})
    study.rank()
    assert study.project.scans.get().priority_reason == "Ordered by: Entropy."

    choose(study.project, {LESIONS: "threshold"})
    run_jobs(Queue.PROPOSALS)

    assert list(study.project.scans.values_list("priority", "priority_reason")) == [(None, "")]
    queue = api.get(f"{study.url}regions/").json()
    assert queue == {"ranking": "Nothing is ranked until a trained model is in use.", "regions": []}


def test_a_retired_layer_leaves_the_queue(abdomen):
    abdomen.add()
    abdomen.rank()

    set_layer_retired(abdomen.project, abdomen.project.layer("liver"), True)
    run_jobs(Queue.PROPOSALS)

    assert {region.assessment.layer.name for region in queued(Project.objects.get())} == {"lesions"}
