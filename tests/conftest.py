import logging
import os
import shutil
from logging.handlers import BufferingHandler

import pytest
from django.core.cache import cache
from hypothesis import settings as hypothesis_settings

from benchmarks.harness.installation import Installation
from benchmarks.places import DATA

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
hypothesis_settings.load_profile("seeded")
# Playwright runs an event loop in the test's thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _every_route_is_audited():
    cache.clear()  # Or an event could be taken for a repeat of an earlier test's.
    complaints, logger = BufferingHandler(capacity=10**6), logging.getLogger("annotator.unaudited")
    logger.addHandler(complaints)
    yield
    logger.removeHandler(complaints)
    assert not [record.getMessage() for record in complaints.buffer]


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("The real CT data is missing; set CONTOURLOOP_DATA.")
    return DATA


@pytest.fixture(scope="session")
def program():
    """`program("dciodvfy")` is that program's path, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed.")


@pytest.fixture
def lead(db):
    from tests.factories import make_user

    return make_user("lead")


@pytest.fixture
def project(lead):
    """An empty project with the `covid` labels, led by `lead`."""
    from tests.factories import make_project

    return make_project(lead=lead)


@pytest.fixture
def api(lead):
    """An API client logged in as `lead`."""
    from tests.factories import client_of

    return client_of(lead)


@pytest.fixture(scope="session")
def browser(program):
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CONTOURLOOP_CHROMIUM") or program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A fresh browser page. An uncaught JavaScript error in any tab fails the test."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    errors = []
    context.on("weberror", lambda failure: errors.append(failure.error))
    yield context.new_page()
    context.close()
    assert not errors


@pytest.fixture
def installation(tmp_path):
    with Installation(tmp_path / "home") as running:
        yield running


@pytest.fixture(scope="session")
def sam():
    from models_zoo.prompts.sam import NoWeights, load_sam

    try:
        return load_sam(None)
    except NoWeights as error:
        pytest.skip(str(error))
