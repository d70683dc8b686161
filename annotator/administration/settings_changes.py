"""Changing a project's settings, and what follows from them."""

from typing import Any

from django.db import transaction

from annotator.annotation.choosing_truth import settle_scans
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Scan


@transaction.atomic
def change_settings(project: Project, values: dict[str, Any]) -> Project:
    project = lock_project(project)
    changed = {name for name, value in values.items() if getattr(project, name) != value}
    for name in changed:
        setattr(project, name, values[name])
    project.save(update_fields=changed)
    if changed & {"readers_per_scan", "needs_review"}:
        settle_scans(project, project.scans.exclude(status=Scan.Status.NEW))
    if "assist_held_out" in changed:
        enqueue_once(PROPOSE, project)
    return project
