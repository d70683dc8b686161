"""Whether the installation's parts are working."""

import logging
import shutil
from collections.abc import Callable

from django.conf import settings
from django.core.files.storage import default_storage

from annotator.jobs.celery_app import app
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Worker
from annotator.projects.models import Project

logger = logging.getLogger(__name__)

MIN_FREE_BYTES = 2**28


def broker_answers() -> bool:
    with app.connection_for_write() as connection:
        return connection.ensure_connection(max_retries=0).connected


def disks_have_room() -> bool:
    folders = [settings.HOME, *([settings.FILES_FOLDER] if settings.FILES_FOLDER else [])]
    return all(shutil.disk_usage(folder).free >= MIN_FREE_BYTES for folder in folders)


CHECKS: dict[str, Callable[[], bool]] = {
    "database": lambda: Project.objects.exists() is not None,
    "broker": broker_answers,
    "files": lambda: default_storage.exists("projects") is not None,
    "disk": disks_have_room,
    "workers": lambda: set(Worker.objects.alive().values_list("queue", flat=True)) >= set(Queue),
}


def passes(name: str) -> bool:
    try:
        return CHECKS[name]()
    except Exception as error:  # Each service's client has errors of its own.
        logger.warning("The health check of the %s failed: %s", name, error)
        return False


def health() -> dict[str, bool]:
    return {name: passes(name) for name in CHECKS}
