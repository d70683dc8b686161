import re
from datetime import timedelta

import pytest
import requests
from axes.models import AccessAttempt
from click.testing import CliRunner
from django.contrib.sessions.models import Session
from django.db.models import F
from django.test import Client
from playwright.sync_api import expect
from rest_framework.test import APIClient

from annotator.accounts.first_account import first_account_path
from annotator.accounts.models import User
from annotator.audit.models import Event
from annotator.cli import main
from annotator.home import note_address
from annotator.projects.models import Role
from annotator.teams.invitations import invite
from tests.factories import PASSWORD, client_of, log_in, make_user
from tests.services import Nginx

NEW_PASSWORD = "another long password"


def attempt(password, address="127.0.0.1", **headers):
    form = {"username": "lead", "password": password}
    return Client().post("/login/", form, REMOTE_ADDR=address, headers=headers).status_code


def log():
    return list(Event.objects.order_by("pk").values_list("user__username", "action", "text"))


def with_token(token):
    return APIClient(headers={"Authorization": f"Bearer {token}"})


def test_the_first_account_link_makes_one_administrator_and_then_dies(db, client):
    path, form = first_account_path(), {"username": "ada", "password1": PASSWORD, "password2": PASSWORD}

    assert client.post("/welcome/guess/", form).status_code == 404
    assert client.post(path, form).url == "/"
    assert User.objects.get().is_superuser
    assert log()[0] == ("ada", "changed", "Created the first account, as an administrator")
    assert Client().post(path, form | {"username": "eve"}).status_code == 404


def test_five_wrong_passwords_lock_that_name_at_that_address_for_a_while(lead):
    assert [attempt("wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert attempt(PASSWORD) == attempt(PASSWORD, x_forwarded_for="127.0.0.9") == 429
    assert attempt(PASSWORD, "127.0.0.2") == 302
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert attempt(PASSWORD) == 302
    assert log() == [
        *[(None, "failed", "A login as lead from 127.0.0.1 was refused: wrong password")] * 4,
        (None, "failed", "Logins as lead from 127.0.0.1 are locked out, after too many wrong passwords"),
        ("lead", "login", "Logged in from 127.0.0.2"),
        ("lead", "login", "Logged in from 127.0.0.1"),
    ]


def test_behind_a_proxy_only_the_address_that_the_proxy_wrote_counts(lead, settings):
    settings.BEHIND_PROXY = True
    for number in range(5):
        attempt("wrong", x_forwarded_for=f"127.0.1.{number}, 127.0.0.7")

    assert attempt(PASSWORD, x_forwarded_for="127.0.0.7") == 429
    assert attempt(PASSWORD, x_forwarded_for="127.0.0.8") == 302


@pytest.mark.parametrize(
    ("forwarded", "address"),
    [
        ("127.0.0.7:50123", "127.0.0.7"),
        ("[::1]:50123", "::1"),
        ("[::1]", "::1"),
        ("::1:50123", "::1"),
        ("0::1%lo", "::1"),
        ("unknown", "127.0.0.1"),
    ],
)
def test_a_forwarded_address_counts_without_its_port(lead, settings, forwarded, address):
    settings.BEHIND_PROXY = True

    attempt("wrong", x_forwarded_for=forwarded)

    assert AccessAttempt.objects.get().ip_address == address


def test_logging_in_and_the_lock_out_work_behind_an_nginx_that_forwards_the_port(lead, live_server, settings, program):
    program("nginx")
    settings.BEHIND_PROXY, settings.SECURE_PROXY_SSL_HEADER = True, ("HTTP_X_FORWARDED_PROTO", "https")
    headers = "proxy_set_header X-Forwarded-Proto https; proxy_set_header X-Forwarded-For $remote_addr:$remote_port;"

    def log_in(password):
        form = {"username": "lead", "password": password, "csrfmiddlewaretoken": "t" * 32}
        options = {"cookies": {"csrftoken": "t" * 32}, "headers": {"Origin": proxy.url}, "verify": proxy.certificate}
        return requests.post(f"{proxy.url}/login/", form, allow_redirects=False, **options).status_code

    with Nginx(live_server.url, headers) as proxy:
        statuses = [log_in(password) for password in (PASSWORD, *["wrong"] * 5, PASSWORD)]

    assert statuses == [302, 200, 200, 200, 200, 429, 429]


def test_a_session_needs_the_csrf_token_and_pages_carry_the_content_policy(lead):
    browser = APIClient(enforce_csrf_checks=True)
    browser.force_login(lead)

    assert browser.post("/api/projects/", {"name": "Forged"}).status_code == 403
    assert "default-src 'self'" in browser.get("/")["Content-Security-Policy"]


def test_a_token_acts_as_its_user_until_revoked_but_cannot_make_tokens(api, project):
    script = with_token(api.post("/api/tokens/", {"days": 1}).json()["token"])

    assert [found["name"] for found in script.get("/api/projects/").json()] == [project.name]
    assert script.post("/api/tokens/", {}).status_code == 403
    api.delete(f"/api/tokens/{api.get('/api/tokens/').json()[0]['start']}/")
    assert script.get("/api/projects/").status_code == 403


def test_deactivating_someone_ends_their_sessions_tokens_and_links_for_good(api, lead, project):
    script = with_token(api.post("/api/tokens/", {}).json()["token"])
    root = make_user("root", is_superuser=True)
    admin, account, idle = client_of(root), f"/api/accounts/{lead.pk}/", client_of(lead)
    links = [admin.post(f"{account}password-reset/").json()["link"], invite(project, role=Role.READER, by=lead)]

    assert admin.patch(f"/api/accounts/{root.pk}/", {"is_active": False}).status_code == 400
    admin.patch(account, {"is_active": False})
    assert api.get("/api/projects/").status_code == script.get("/api/projects/").status_code == 403
    assert admin.post(f"{account}password-reset/").status_code == 400
    assert attempt(PASSWORD) == 200
    assert log()[-1] == (None, "failed", "A login as lead from 127.0.0.1 was refused: the account is not active")
    admin.patch(account, {"is_active": True})

    assert idle.get("/api/projects/").status_code == script.get("/api/projects/").status_code == 403
    assert [Client().get(link).status_code for link in links] == [200, 404]  # A good reset link redirects.
    links = [admin.post(f"{account}password-reset/").json()["link"], invite(project, role=Role.READER, by=lead)]
    assert [Client().get(link).status_code for link in links] == [302, 200]
    again = Client()
    again.post("/login/", {"username": "lead", "password": PASSWORD})
    assert again.get("/api/projects/").status_code == 200


def test_a_reset_link_for_another_ends_with_the_administrator_who_made_it(lead):
    leaver, root = make_user("leaver", is_superuser=True), make_user("root", is_superuser=True)
    link = client_of(leaver).post(f"/api/accounts/{lead.pk}/password-reset/").json()["link"]

    client_of(root).patch(f"/api/accounts/{leaver.pk}/", {"is_active": False})

    assert "no longer works" in Client().get(link, follow=True).text


def test_logging_out_twice_leads_to_a_plain_login_and_is_recorded_once(api):
    assert api.post("/logout/").url == api.post("/logout/").url == "/login/"
    assert log()[1:] == [("lead", "login", "Logged out")]


def test_a_form_without_its_csrf_token_gets_a_page_with_a_way_on(lead):
    response = Client(enforce_csrf_checks=True).post("/login/?next=/people/", {"username": "lead"})

    assert response.status_code == 403
    assert 'href="/login/?next=/people/">Open it again' in response.text


def test_reset_password_prints_the_address_that_is_served(lead, settings, tmp_path, monkeypatch):
    monkeypatch.setattr("annotator.accounts.commands.open_installation", lambda: None)
    settings.HOME = tmp_path
    note_address(tmp_path, "http://127.0.0.1:8123")

    assert CliRunner().invoke(main, ["reset-password", "lead"]).output.startswith("http://127.0.0.1:8123/reset/")
    assert Event.objects.values_list("source", "text").get() == ("command", "Made a password reset link for lead")


def test_a_page_whose_session_has_ended_offers_a_login_and_goes_on_after_it(page, live_server, lead):
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/account/")
    Session.objects.all().delete()
    stale = page.context.new_page()
    stale.goto(f"{live_server.url}/login/")

    page.locator("#new-token button").click()
    with page.context.expect_page() as opened:
        page.locator(".logged-out").get_by_role("link", name="Log in").click()
    for tab in (opened.value, stale):  # The first login changes the token that the second form holds.
        tab.fill("[name=username]", "lead")
        tab.fill("[name=password]", PASSWORD)
        tab.get_by_role("button", name="Log in").click()
        tab.wait_for_url(f"{live_server.url}/")
    page.locator("#new-token button").click()

    expect(page.locator("#secret")).to_be_visible()
    expect(page.locator(".logged-out")).to_have_count(0)
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url(f"{live_server.url}/login/")


def test_a_reset_link_works_once_lifts_the_lockout_and_revokes_tokens(api, lead, client):
    script = with_token(api.post("/api/tokens/", {}).json()["token"])
    for _ in range(5):
        attempt("wrong")
    root = client_of(make_user("root", is_superuser=True))
    link = root.post(f"/api/accounts/{lead.pk}/password-reset/").json()["link"]

    client.post(client.get(link).url, {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD})

    assert attempt(NEW_PASSWORD) == 302
    assert script.get("/api/projects/").status_code == 403
    assert "no longer works" in Client().get(link, follow=True).text


@pytest.mark.parametrize(
    ("body", "status"),
    [("[" * 100_000, 413), ('{"name": "' + "x" * 2**26 + '"}', 413), ("{", 400)],
    ids=["deep", "huge", "broken"],
)
def test_an_absurd_request_is_refused_with_a_sentence(api, body, status):
    response = api.post("/api/projects/", body, content_type="application/json")

    assert response.status_code == status
    assert re.match("A request may hold|JSON parse error", response.json()["detail"])
