import json
import shutil
import tarfile
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest

from benchmarks.harness.installation import Installation
from tests.annotator.operations.conftest import postgresql  # noqa: F401


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The folder of what the release wrote; write_release_data.py lists it."""
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(Path(__file__).with_name("release-0.1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def said(release):
    return json.loads((release / "said.json").read_text())


@pytest.fixture(scope="session")
def empty_installation(request, release, tmp_path_factory):
    """`empty_installation(database)` has nothing but the release's secret key."""

    def make(database):
        environment = {"CONTOURLOOP_SECRET_KEY": (release / "home/secret-key").read_text()}
        if database == "postgresql":
            environment["DATABASE_URL"] = request.getfixturevalue("postgresql").new_database()
        return Installation(tmp_path_factory.mktemp(database) / "home", **environment)

    return make


@pytest.fixture(scope="session")
def old_installation(release, empty_installation):
    """`old_installation(database)` is as the release left it."""

    def make(database):
        installation = empty_installation(database)
        shutil.copytree(release / "home", installation.home)
        if database == "postgresql":
            (installation.home / "contourloop.sqlite3").unlink()
            with closing(psycopg2.connect(installation.environment["DATABASE_URL"])) as connection, connection:
                connection.cursor().execute((release / "postgresql.sql").read_text())
        return installation

    return make
