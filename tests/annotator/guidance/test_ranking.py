import io

import numpy as np
import pytest
from django.core.files.storage import default_storage
from PIL import Image

from active_learning.regions.lattice import window
from annotator.annotation.finishing import set_exclusion
from annotator.annotation.holding import holders
from annotator.annotation.marks import read_marks
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.audit.models import Event
from annotator.guidance.maps import emphasis_for
from annotator.guidance.models import Assessment, ErrorData, LearnedEngine, Region
from annotator.guidance.queue import queued
from annotator.jobs.kinds import RANK, TRAIN, Queue
from annotator.projects.models import Project, Role
from annotator.scans.models import Split
from imaging.layers import LESIONS
from imaging.masks import CONFIRMED, pack_slice
from tests.factories import client_of, make_user, run_jobs
from tests.teamwork import read


def confirm_region(study, reader, region):
    reading = open_reading(study.project.scans.get(pk=region["scan"]), reader)
    marks = read_marks(reading, study.project.layer(region["layer"]))[region["slice"]]
    marks[window(region["box"])] |= CONFIRMED
    edit = SliceEdit(region["layer"], region["slice"], pack_slice(marks))
    save_revision(reading, [edit], based_on=reading.head, seen=[region["slice"]], author=reader)


def outcomes(study, api):
    return [region["outcome"] for region in api.get(f"{study.url}regions/").json()["regions"]]


def test_proposals_are_followed_by_a_ranking_that_falls_back_on_entropy_and_says_so(study, api, lead):
    scans, (held_out,) = study.add(2), study.add(split=Split.VALIDATION)

    run_jobs(Queue.PROPOSALS)

    queue = api.get(f"/api/projects/{study.project.pk}/regions/").json()
    assert "too few corrections" in queue["ranking"]
    assert {region["scan"] for region in queue["regions"][:4]} == {scan.pk for scan in scans}
    assert not any(region["calibrated"] for region in queue["regions"])
    assert not Assessment.objects.filter(scan=held_out).exists()
    assert dict(study.project.scans.exclude(priority=None).values_list("pk", "priority")) == dict(
        Assessment.objects.values_list("scan", "priority")
    )
    study.project.scans.filter(pk=scans[1].pk).update(priority=9)
    assert api.post(f"/api/projects/{study.project.pk}/next/").json()["scan"] == scans[1].pk
    assert emphasis_for(open_reading(scans[0], lead), study.project.layer(LESIONS)) is None
    assert study.rank().startswith("Ranked 0 scans")


def test_corrections_are_compared_with_the_last_model_that_had_not_seen_the_patient(study):
    early, late, never = study.add(3, confirmed=True)
    study.add(confirmed=True, split=Split.VALIDATION)
    study.version.patients.set([early.patient])
    newest = study.iterate(trained_on=[early, late])

    study.rank()

    compared = dict(ErrorData.objects.values_list("scan", "model"))
    assert compared == {early.pk: None, late.pk: study.version.pk, never.pk: newest.pk}


def test_similar_regions_show_the_reference_diagnosis_to_no_reader_or_reviewer(study):
    study.add(4, confirmed=True)
    scans = study.add(2)
    study.rank()

    for scan, role in zip(scans, (min(Role), Role.REVIEWER), strict=True):
        user = make_user(role.name, study.project, role)
        api, url = client_of(user), f"/api/readings/{open_reading(scan, user).pk}/regions/"
        similar = api.get(f"{url}{api.get(url).json()['regions'][0]['id']}/similar/").json()["regions"]
        assert [each["details"] for each in similar] == [[]] * 3


def test_a_learned_engine_explains_its_regions_and_forgets_a_deleted_patient(study, api, lead):
    confirmed, (scan,) = study.add(4, confirmed=True), study.add()
    assert "patients held out in turn" in study.rank()
    reading = open_reading(scan, lead)
    url, project_url = f"/api/readings/{reading.pk}/", f"/api/projects/{study.project.pk}/"

    region = api.get(f"{url}regions/").json()["regions"][0]
    similar = api.get(f"{url}regions/{region['id']}/similar/").json()["regions"]
    heat = Image.open(io.BytesIO(api.get(f"{url}uncertainty/{region['slice']}/").content))

    assert region["calibrated"]
    assert 0.5 <= region["certainty"] <= 1
    assert len({each["scan"] for each in similar} & {each.pk for each in confirmed}) == 3
    assert similar[0]["details"] == ["COVID-19"]
    assert np.asarray(heat)[window(region["box"])].mean() > 3 * np.asarray(heat).mean()
    assert "needs_correction" in api.get(f"{project_url}learning/networks/errors/").text
    Assessment.objects.update(by_engine=True)
    factors = emphasis_for(reading, study.project.layer(LESIONS))(region["slice"])
    assert (factors.shape, factors[0, 0]) == (scan.grid.shape[1:], 1)
    assert 0.5 <= factors.min() < factors.max() <= 2

    earlier_files = [LearnedEngine.objects.get().file, Assessment.objects.get().file]
    for gone in confirmed[:2]:
        gone.patient.delete()
    assert "too few corrections" in study.rank()
    assert not any(map(default_storage.exists, earlier_files))


def test_the_queue_keeps_readers_apart_and_its_last_region_starts_an_iteration(study, api, lead):
    study.add(2)
    study.rank()
    Region.objects.filter(position__gte=2).update(position=None)
    other, url = make_user("other", study.project, Role.READER), f"/api/projects/{study.project.pk}/regions/next/"

    mine, theirs = api.post(url).json()["region"], client_of(other).post(url).json()["region"]
    assert (outcomes(study, api), outcomes(study, client_of(other))) == (["open", "taken"], ["taken", "open"])
    confirm_region(study, lead, mine)

    assert mine["scan"] != theirs["scan"]
    assert api.post(url, {"after": mine["id"]}).json()["region"] is None
    assert not study.project.jobs.of_kind(TRAIN).exists()
    assert client_of(other).post(url, {"after": theirs["id"]}).json()["region"] is None
    assert outcomes(study, api) == ["confirmed", "skipped"]
    assert study.project.jobs.of_kind(TRAIN).count() == 1
    assert Event.objects.filter(text__startswith="Asked for iteration").first().user is None
    assert [hold.scan_id for hold in holders(study.project)] == [mine["scan"]]


def test_a_regions_outcome_follows_the_masks(study, api, lead):
    (scan,) = study.add()
    study.rank()
    Region.objects.filter(position__gte=2).update(position=None)
    url = f"{study.url}regions/next/"
    region = api.post(url).json()["region"]
    api.post(url, {"after": region["id"]})
    assert outcomes(study, api) == ["skipped", "open"]

    confirm_region(study, lead, region)
    assert outcomes(study, api) == ["confirmed", "open"]
    api.post(url, {"after": region["id"]})
    reading, blank = open_reading(scan, lead), pack_slice(np.zeros(scan.grid.shape[1:], np.uint8))
    save_revision(reading, [SliceEdit(region["layer"], region["slice"], blank)], based_on=reading.head)
    assert outcomes(study, api) == ["open", "open"]
    set_exclusion(scan, "Motion")
    assert outcomes(study, api) == ["closed", "closed"]
    set_exclusion(scan, "")
    read(scan, lead)
    assert outcomes(study, api) == ["confirmed", "confirmed"]


def test_a_reader_stays_in_a_scan_until_its_queued_regions_are_done(study, api):
    study.add(2)
    study.rank()
    url, in_order = f"/api/projects/{study.project.pk}/regions/next/", list(queued(study.project))

    first = api.post(url).json()["region"]
    second = api.post(url, {"after": first["id"]}).json()["region"]

    assert in_order[1].assessment.scan_id != first["scan"] == second["scan"]


@pytest.mark.parametrize("change", [{"readers_per_scan": 2}, {"assist_held_out": False}])
def test_guidance_is_withheld_wherever_the_proposal_is(study, api, lead, change):
    Project.objects.update(assist_held_out=True)
    study.project.refresh_from_db()
    (scan,) = study.add(split=Split.TEST)
    study.rank()
    assert Region.objects.exists()
    assert not queued(study.project).exists()

    Project.objects.update(**change)
    study.project.refresh_from_db()
    reading = open_reading(study.project.scans.get(pk=scan.pk), lead)

    for path in ("regions/", "uncertainty/2/", f"regions/{Region.objects.first().pk}/similar/"):
        assert api.get(f"/api/readings/{reading.pk}/{path}").status_code == 403


def test_only_a_lead_changes_the_selector_and_the_scans_are_then_ranked_anew(study, api):
    study.add()
    study.rank()
    url = f"/api/projects/{study.project.pk}/learning/"

    assert (
        client_of(make_user("reader", study.project, Role.READER)).patch(url, {"selector": "random"}).status_code == 403
    )
    assert api.patch(url, {"target_dice": 1.5}).status_code == 400
    assert "ClaSP PE" in api.patch(url, {"selector": "clasp_pe"}).json()["ranking"]
    run_jobs(RANK.queue)

    assert "ClaSP PE" in study.project.scans.get().priority_reason
