import pytest
from playwright.sync_api import expect

from annotator.projects.models import Role
from annotator.scans.models import Scan, Split
from tests.factories import client_of, log_in, make_user
from tests.teamwork import add_tiny_scans, read


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("search=CASE+-1", ["case-1"]),
        ("search=%25", []),
        ("status=finished", ["case-0"]),
        ("split=test", ["case-2"]),
        ("reader=0", ["case-1", "case-2"]),
    ],
)
def test_filters_narrow_the_worklist(api, project, lead, query, names):
    read(add_tiny_scans(project, 2)[0], lead)
    add_tiny_scans(project, 1, Split.TEST)

    rows = api.get(f"/api/projects/{project.pk}/worklist/?{query}").json()["results"]

    assert [row["name"] for row in rows] == names


@pytest.mark.parametrize(("role", "found"), [(Role.READER, 0), (Role.REVIEWER, 0), (Role.LEAD, 1)])
def test_only_a_lead_finds_scans_by_their_reference_diagnosis(project, role, found):
    add_tiny_scans(project, 1)
    Scan.objects.update(diagnosis="COVID-19", status=Scan.Status.IN_REVIEW)
    client = client_of(make_user("ann", project, role))

    for listing in ("worklist", "review") if role >= Role.REVIEWER else ("worklist",):
        url = f"/api/projects/{project.pk}/{listing}/"
        assert client.get(f"{url}?search=covid").json()["count"] == found
        assert "COVID" not in client.get(url).text


def test_queries_do_not_grow_with_the_scans(api, project, lead, django_assert_max_num_queries):
    for scan in add_tiny_scans(project, 15):
        read(scan, lead)

    with django_assert_max_num_queries(14):
        assert api.get(f"/api/projects/{project.pk}/worklist/").json()["count"] == 15


def test_a_scan_cannot_be_assigned_outside_the_project(api, project):
    (scan,) = add_tiny_scans(project, 1)
    body = {"scans": [scan.pk], "readers": [make_user("outsider").pk]}

    assert api.post(f"/api/projects/{project.pk}/assignments/", body).status_code == 400


def test_a_lead_pages_searches_assigns_and_starts_reading(page, live_server, project, lead):
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/")
    expect(page.get_by_role("link", name="Import scans")).to_be_visible()
    make_user("ann", project, Role.READER)
    scans = add_tiny_scans(project, 52)
    page.reload()
    rows = page.locator("#scan-rows tr")

    page.get_by_role("button", name="Next").click()
    expect(rows).to_have_count(2)
    page.get_by_label("Search").fill("case-0")
    expect(rows).to_have_count(1)
    page.get_by_label("Select case-0").check()
    page.get_by_label("Move to split").focus()
    for key in ("ArrowDown", "ArrowDown", "Escape"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Assign…").click()
    page.get_by_role("radio", name="ann").check()
    page.get_by_role("button", name="Assign", exact=True).click()
    expect(rows).to_contain_text("ann · assigned")
    expect(rows).to_contain_text("Train")
    page.get_by_role("button", name="Start reading").click()

    page.wait_for_url(f"**/scans/{scans[1].pk}/*", wait_until="commit")
