import runpy
from importlib import import_module, reload

import pytest
import requests
from click.testing import CliRunner
from django.apps import apps
from django.test import Client
from django.urls import clear_url_caches
from oidc_provider_mock import run_server_in_thread

from annotator.accounts.models import User
from annotator.accounts.single_sign_on import Backend
from annotator.cli import main
from annotator.projects.models import Role
from annotator.teams.invitations import invite
from tests.factories import make_user

REFUSED = "/login/?refused=1"


def reload_urls():
    for name in ("annotator.accounts.urls", "annotator.urls"):
        reload(import_module(name))
    clear_url_caches()


@pytest.fixture
def provider(settings, monkeypatch):
    """A real OpenID Connect provider on loopback, configured through the documented variables."""
    with run_server_in_thread() as server:
        base = f"http://127.0.0.1:{server.server_port}"
        paths = {"AUTHORIZATION": "oauth2/authorize", "TOKEN": "oauth2/token", "USERINFO": "userinfo", "JWKS": "jwks"}
        for name, path in paths.items():
            monkeypatch.setenv(f"CONTOURLOOP_OIDC_{name}_URL", f"{base}/{path}")
        monkeypatch.setenv("CONTOURLOOP_OIDC_CLIENT_ID", "contourloop")
        monkeypatch.setenv("CONTOURLOOP_OIDC_CLIENT_SECRET", "shared")
        for name, value in runpy.run_path(import_module("annotator.settings").__file__).items():
            if name.startswith(("OIDC_", "AUTHENTICATION_BACKENDS", "LOGIN_REDIRECT")):
                setattr(settings, name, value)
        reload_urls()
        requests.put(f"{base}/users/42", json={"preferred_username": "lead"}).raise_for_status()
        yield base
    settings.OIDC_RP_CLIENT_ID = ""
    reload_urls()


def sign_on(client, then="/"):
    back = requests.post(client.get("/oidc/login/", {"next": then}).url, {"sub": "42"}, allow_redirects=False)
    return client.get(back.headers["Location"]).url


def test_the_provider_lets_in_only_the_invited_and_never_as_someone_else(provider, project, lead):
    assert sign_on(Client()) == REFUSED
    newcomer, link = Client(), invite(project, role=Role.READER, by=lead)
    assert "organisation" in newcomer.get(link).text

    newcomer.post(sign_on(newcomer, then=link))

    assert project.memberships.get(role=Role.READER).user.username == "lead-2"
    later = Client()
    assert sign_on(later) == "/"
    assert later.get(f"/projects/{project.pk}/").status_code == 200
    User.objects.filter(oidc_subject="42").update(is_active=False)
    assert later.get(f"/projects/{project.pk}/").status_code == 302


@pytest.fixture
def member(db, provider):
    return make_user("member", oidc_subject="42", oidc_issuer=provider)


def test_the_same_sub_from_another_issuer_is_somebody_else(provider, member, project, lead):
    User.objects.filter(pk=member.pk).update(oidc_issuer="http://127.0.0.1/earlier")
    assert sign_on(Client()) == REFUSED
    newcomer = Client()
    newcomer.get(invite(project, role=Role.READER, by=lead))

    sign_on(newcomer)

    assert User.objects.get(pk=newcomer.session["_auth_user_id"]).username == "lead-2"


def test_a_token_must_be_from_the_named_issuer_or_else_from_the_providers_host(provider, member, settings):
    settings.OIDC_OP_ISSUER = f"{provider}/another-realm"
    assert sign_on(Client()) == REFUSED
    settings.OIDC_OP_ISSUER = provider
    assert sign_on(Client()) == "/"

    # The provider names itself as it is addressed.
    settings.OIDC_OP_ISSUER = ""
    settings.OIDC_OP_TOKEN_ENDPOINT = settings.OIDC_OP_TOKEN_ENDPOINT.replace("127.0.0.1", "localhost")
    User.objects.update(oidc_issuer=provider.replace("127.0.0.1", "localhost"))
    assert sign_on(Client()) == REFUSED


def test_a_token_for_another_client_is_refused(provider, member, settings, monkeypatch, caplog):
    settings.OIDC_RP_CLIENT_ID = "another-app"
    get_token = Backend.get_token

    def then_be_ourselves(backend, payload):
        backend.OIDC_RP_CLIENT_ID = "contourloop"
        return get_token(backend, payload)

    monkeypatch.setattr(Backend, "get_token", then_be_ourselves)

    assert sign_on(Client()) == REFUSED
    assert "Audience" in caplog.text


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_a_client_may_be_registered_for_either_way_of_sending_its_secret(provider, member, settings, method, caplog):
    registration = {"redirect_uris": ["http://testserver/oidc/callback/"], "token_endpoint_auth_method": method}
    client = requests.post(f"{provider}/oauth2/clients", json=registration).json()
    settings.OIDC_RP_CLIENT_ID, settings.OIDC_RP_CLIENT_SECRET = client["client_id"], client["client_secret"]
    assert sign_on(Client()) == "/"

    settings.OIDC_RP_CLIENT_SECRET = "mistyped-secret"

    assert sign_on(Client()) == REFUSED
    assert "mistyped-secret" not in caplog.text


def test_an_account_from_before_issuers_stays_with_the_provider_of_that_time(db, provider, settings):
    old, ours = make_user("old", oidc_subject="42"), settings.OIDC_OP_TOKEN_ENDPOINT
    upgrade = import_module("annotator.accounts.migrations.0002_oidc_issuer").note_the_present_provider
    settings.OIDC_OP_TOKEN_ENDPOINT = "http://127.0.0.1/earlier/token"
    upgrade(apps)
    settings.OIDC_OP_TOKEN_ENDPOINT = ours
    assert sign_on(Client()) == REFUSED

    upgrade(apps)

    assert sign_on(Client()) == "/"
    assert User.objects.get(pk=old.pk).oidc_issuer == provider


def test_accounts_follow_a_provider_whose_issuer_is_renamed(provider, member, lead, monkeypatch, caplog):
    monkeypatch.setattr("annotator.accounts.commands.open_installation", lambda: None)
    User.objects.update(oidc_issuer="")
    assert sign_on(Client()) == REFUSED
    assert "rename-issuer" in caplog.text

    assert CliRunner().invoke(main, ["rename-issuer", "", provider]).output == f"Moved 1 account to {provider}.\n"

    assert sign_on(Client()) == "/"
