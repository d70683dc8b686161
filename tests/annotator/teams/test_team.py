from django.utils import timezone
from playwright.sync_api import expect

from annotator.projects.models import Role
from annotator.teams.invitations import invite
from annotator.worklist.assigning import assign
from annotator.worklist.next_scan import next_scan
from tests.factories import PASSWORD, client_of, log_in, make_user
from tests.teamwork import add_tiny_scans


def test_a_lead_invites_a_reviewer_who_signs_up_by_the_link(page, live_server, project, lead):
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/team/")
    page.get_by_label("Role", exact=True).select_option("Reviewer")
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator("#invitations tr")).to_have_count(1)
    link = page.locator("#secret-value").input_value()

    page.context.clear_cookies()
    page.goto(link)
    page.get_by_label("Username").fill("rita")
    for field in page.get_by_label("Password").all():
        field.fill(PASSWORD)
    page.get_by_role("button", name="Create account and join").click()

    expect(page.get_by_role("link", name="Review")).to_be_visible()
    assert project.memberships.get(user__username="rita").role == Role.REVIEWER
    assert page.goto(link).status == 404


def test_an_expired_invitation_lets_nobody_in(project, lead):
    link = invite(project, role=Role.READER, by=lead)
    project.invitations.update(expires_at=timezone.now())

    assert client_of(make_user("late")).post(link).status_code == 404


def test_an_invitation_never_lowers_a_role(api, project, lead):
    api.post(invite(project, role=Role.READER, by=lead))

    assert project.memberships.get().role == Role.LEAD


def test_a_project_keeps_its_last_lead(api, project, lead):
    url = f"/api/projects/{project.pk}/members/{lead.pk}/"

    assert api.put(url, {"role": Role.READER}).status_code == api.delete(url).status_code == 400


def test_a_removed_lead_loses_their_scans_and_cannot_return_by_their_own_link(api, project, lead):
    other = make_user("other", project, Role.LEAD)
    link = invite(project, role=Role.LEAD, by=other)
    (scan,) = add_tiny_scans(project, 1)
    assign(project, project.scans.all(), [other.pk])

    api.delete(f"/api/projects/{project.pk}/members/{other.pk}/")

    assert client_of(other).post(link).status_code == 404
    assert next_scan(project, lead) == scan.pk
