import numpy as np
import pytest

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.annotation.readings import open_reading
from annotator.exports.manifest import plan_export
from annotator.projects.models import Role
from imaging.layers import LESIONS
from tests.factories import client_of, make_user


def lesion_points(study, scan):
    """Two voxels of one lesion, side by side."""
    lesions = study.masks[scan.pk][LESIONS] > 0
    index, row, column = np.argwhere(lesions[..., :-1] & lesions[..., 1:])[0].tolist()
    return [{"slice_index": index, "row": row, "column": column + step} for step in (0, 1)]


@pytest.fixture
def begun(study, api, lead):
    (scan,) = study.add()
    url = f"/api/readings/{open_reading(scan, lead).pk}/findings/"
    return scan, url, api.post(url, lesion_points(study, scan)[0]).json()


def test_with_nothing_learned_only_what_cannot_be_measured_is_asked_and_a_lesion_has_one_finding(study, api, begun):
    scan, url, finding = begun

    answered = api.patch(f"{url}{finding['id']}/", {"answers": {"pattern": "crazy paving"}}, format="json").json()

    assert (finding["question"], answered["question"]) == ("pattern", "")
    assert answered["inferred"]["side"]["state"] == ("right" if finding["column"] < 48 else "left")
    assert api.post(url, lesion_points(study, scan)[1]).json() == answered
    assert api.patch(f"{url}{finding['id']}/", {"answers": {"pattern": None}}, format="json").json() == finding
    assert api.delete(f"{url}{finding['id']}/").status_code == 204
    assert api.get(url).json()["findings"] == []


def test_answers_and_inferences_are_kept_apart_and_exported_with_the_masks(study, api, begun):
    scan, url, finding = begun
    study.add(6, confirmed=True)
    study.version.patients.set(study.project.patients.all())
    study.rank()

    finding = api.patch(f"{url}{finding['id']}/", {"answers": {"pattern": "ground glass"}}, format="json").json()
    store_confirmed(scan, study.masks[scan.pk], source=Reading.Source.IMPORTED)

    (exported,) = plan_export(study.project, "nifti")["scans"][0]["findings"]
    assert (exported["layer"], exported["answered"]) == (LESIONS, {"pattern": "ground glass"})
    assert exported["inferred"]["side"]["state"] == ("right" if finding["column"] < 48 else "left")
    assert "pattern" not in exported["inferred"]
    voxel = scan.grid.nearest_voxels(exported["point_lps_mm"])[0].tolist()
    assert voxel == [finding["slice_index"], finding["row"], finding["column"]]
    Reading.objects.update(ai_layer_ids=[])
    assert api.patch(f"{url}{finding['id']}/", {"answers": {}}, format="json").json()["inferred"] == {}


def test_bad_points_and_answers_are_refused_and_only_the_reader_may_answer(study, api, begun):
    _, url, finding = begun
    one = f"{url}{finding['id']}/"

    def refusal(response):
        assert response.status_code == 400
        return response.json()["detail"]

    assert "Nothing is drawn there" in refusal(api.post(url, {"slice_index": 0, "row": 0, "column": 0}))
    assert "outside the scan" in refusal(api.post(url, {"slice_index": 6, "row": 0, "column": 0}))
    assert "right, left" in refusal(api.patch(one, {"answers": {"side": "top"}}, format="json"))
    assert "no concept" in refusal(api.patch(one, {"answers": {"smell": None}}, format="json"))
    assert client_of(make_user("other", study.project, Role.REVIEWER)).delete(one).status_code == 403
    assert client_of(make_user("stranger")).get(url).status_code == 404
    Reading.objects.update(status=Reading.Status.FINISHED)
    assert "finished" in refusal(api.delete(one))
