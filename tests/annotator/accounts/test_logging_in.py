import re
from datetime import timedelta

import pytest
import requests
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client
from rest_framework.test import APIClient

from annotator.accounts.first_account import first_account_path
from annotator.accounts.models import User
from annotator.audit.models import Event
from tests.factories import PASSWORD, client_of, make_user
from tests.services import Nginx

NEW_PASSWORD = "another long password"


def attempt(password, address="127.0.0.1", **headers):
    form = {"username": "lead", "password": password}
    return Client().post("/login/", form, REMOTE_ADDR=address, headers=headers).status_code


def with_token(token):
    return APIClient(headers={"Authorization": f"Bearer {token}"})


def test_the_first_account_link_makes_one_administrator_and_then_dies(db, client):
    path, form = first_account_path(), {"username": "ada", "password1": PASSWORD, "password2": PASSWORD}

    assert client.post("/welcome/guess/", form).status_code == 404
    assert client.post(path, form).url == "/"
    assert User.objects.get().is_superuser
    assert Client().post(path, form | {"username": "eve"}).status_code == 404


def test_five_wrong_passwords_lock_that_name_at_that_address_for_a_while(lead):
    assert [attempt("wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert attempt(PASSWORD) == attempt(PASSWORD, x_forwarded_for="127.0.0.9") == 429
    assert attempt(PASSWORD, "127.0.0.2") == 302
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert attempt(PASSWORD) == 302
    assert set(Event.objects.values_list("text", flat=True)) == {"A login failed", "Logged in"}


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


def test_deactivating_someone_ends_their_session_and_their_tokens(api, lead):
    script = with_token(api.post("/api/tokens/", {}).json()["token"])
    root = make_user("root", is_superuser=True)

    assert client_of(root).patch(f"/api/accounts/{root.pk}/", {"is_active": False}).status_code == 400
    client_of(root).patch(f"/api/accounts/{lead.pk}/", {"is_active": False})

    assert api.get("/api/projects/").status_code == script.get("/api/projects/").status_code == 403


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
