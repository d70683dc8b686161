import subprocess
from contextlib import ExitStack

import pytest
import requests

from benchmarks.harness.installation import Installation
from benchmarks.harness.services import NotInstalled, PostgreSQL, Redis
from benchmarks.harness.waiting import wait_for
from tests.factories import PASSWORD
from tests.services import S3


def running(server):
    try:
        with server:
            yield server
    except NotInstalled as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def postgresql():
    yield from running(PostgreSQL())


@pytest.fixture(scope="session")
def broker():
    yield from running(Redis())


@pytest.fixture(scope="session")
def s3():
    yield from running(S3())


class Script(requests.Session):
    """A user's script, which talks to a running installation with a token."""

    def __init__(self, url, token=None):
        super().__init__()
        self.url = url
        self.headers["Authorization"] = f"Bearer {token}" if token else ""

    def request(self, method, path, **options):
        return super().request(method, self.url + path, timeout=60, **options)

    def call(self, method, path, body=None, **options):
        response = self.request(method, path, json=body, **options)
        assert response.ok, response.text
        return response.json() if response.content else None

    def finished(self, job):
        def ended():
            found = self.call("GET", f"/api/jobs/{job['id']}/")
            return found if found["state"] not in ("queued", "running") else None

        job = wait_for(ended)
        assert job["state"] == "done", job["message"]
        return job


class Machine(Installation):
    """One machine of an installation, with a disk of its own."""

    def start(self, *arguments):
        self.options["stderr"] = self.home.with_suffix(".log").open("a")
        command = [*self.command, *map(str, arguments)]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **self.options)
        self.options.pop("stderr").close()
        return self

    def start_web(self):
        self.start("serve", "--no-workers", "--web-processes=2", "--port", self.port)
        assert self.url in self.server.stdout.readline()
        return self

    def sign_up(self):
        link, browser = self.first_account_url(), requests.Session()
        form = {"username": "ada", "password1": PASSWORD, "password2": PASSWORD}
        browser.post(link, form | {"csrfmiddlewaretoken": browser.get(link).cookies["csrftoken"]})
        made = browser.post(f"{self.url}/api/tokens/", json={}, headers={"X-CSRFToken": browser.cookies["csrftoken"]})
        self.token = made.json()["token"]
        return Script(self.url, self.token)

    def script(self, token):
        return Script(self.url, token)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """`machine(**environment)` is a new one. All are killed when the module's tests end."""
    with ExitStack() as machines:
        yield lambda **environment: machines.enter_context(
            Machine(tmp_path_factory.mktemp("machine") / "home", **environment)
        )
