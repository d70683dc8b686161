import uuid
from base64 import b64encode

import pytest
from django.core.cache import cache

from annotator.audit.models import Event
from annotator.projects.models import Role
from imaging.masks import pack_slice
from tests.factories import client_of, make_project, make_user
from tests.teamwork import add_tiny_scans, band


@pytest.fixture(autouse=True)
def _nothing_seen_yet():
    cache.clear()


def test_the_log_says_who_viewed_changed_and_exported_what(api, project):
    (scan,) = add_tiny_scans(project, 1)
    ann = client_of(make_user("ann", project, Role.READER))
    reading = ann.post(f"/api/scans/{scan.pk}/readings/").json()["id"]
    edit = {"layer": "lesions", "index": 0, "marks": b64encode(pack_slice(band(0, 4)[0])).decode()}
    for head in range(3):
        ann.get(f"/api/scans/{scan.pk}/")
        save = {"based_on": head, "request_id": uuid.uuid4(), "slices": [edit]}
        assert ann.post(f"/api/readings/{reading}/revisions/", save).status_code == 201
    assert ann.patch(f"/api/projects/{project.pk}/", {"needs_review": True}).status_code == 403
    url = f"/api/projects/{project.pk}/audit/"

    sheet = b"".join(api.get(f"{url}csv/?action=changed").streaming_content).decode()

    assert '"ann","changed","Saved changes to a reading"' in sheet
    assert [(event["user"], event["action"], event["scan_name"]) for event in api.get(url).json()["results"]] == [
        ("lead", "exported", None),
        ("ann", "changed", "case-0"),
        ("ann", "viewed", "case-0"),
    ]
    assert api.get(f"{url}?search=ann+viewed").json()["count"] == 1


def test_a_lead_sees_only_their_own_projects_events(api, project):
    other = make_user("other")
    elsewhere = make_project("Elsewhere", lead=other)
    client_of(other).patch(f"/api/projects/{elsewhere.pk}/", {"needs_review": True})

    assert Event.objects.filter(project=elsewhere).count() == 1
    assert api.get(f"/api/projects/{project.pk}/audit/").json()["count"] == 0
