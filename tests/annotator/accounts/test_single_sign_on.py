import runpy
from importlib import import_module, reload

import pytest
import requests
from django.test import Client
from django.urls import clear_url_caches
from oidc_provider_mock import run_server_in_thread

from annotator.accounts.models import User
from annotator.projects.models import Role
from annotator.teams.invitations import invite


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
        yield
    settings.OIDC_RP_CLIENT_ID = ""
    reload_urls()


def sign_on(client, then="/"):
    back = requests.post(client.get("/oidc/login/", {"next": then}).url, {"sub": "42"}, allow_redirects=False)
    return client.get(back.headers["Location"]).url


def test_the_provider_lets_in_only_the_invited_and_never_as_someone_else(provider, project, lead):
    assert sign_on(Client()) == "/login/?refused=1"
    newcomer, link = Client(), invite(project, role=Role.READER, by=lead)
    assert "organisation" in newcomer.get(link).text

    newcomer.post(sign_on(newcomer, then=link))

    assert project.memberships.get(role=Role.READER).user.username == "lead-2"
    later = Client()
    assert sign_on(later) == "/"
    assert later.get(f"/projects/{project.pk}/").status_code == 200
    User.objects.filter(oidc_subject="42").update(is_active=False)
    assert later.get(f"/projects/{project.pk}/").status_code == 302
