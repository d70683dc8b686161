"""Changing a project's settings, and what follows from them."""

from typing import Any

from django.db import transaction

from annotator.annotation.choosing_truth import settle_scans
from annotator.annotation.models import ReadingLayer
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.jobs import kinds
from annotator.jobs.queueing import cancel, enqueue_once
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Scan
from annotator.wording import counted
from imaging.errors import InputError

# The jobs that would change an archived project's scans, masks or models.
CHANGING = (
    *(kinds.IMPORT, kinds.RETRIEVE, kinds.PHANTOMS, kinds.BUILD_CONSENSUS),
    *(kinds.TRAIN, kinds.IMPORT_MODEL, kinds.CLASSIFY, kinds.STUDY),
)
# As the Settings page calls them.
TITLES = {
    "name": "the project's name",
    "auto_train": "starting iterations automatically",
    "train_seconds": "the seconds of training",
    "assist_held_out": "AI help for validation and test patients",
    "readers_per_scan": "the readers for each scan",
    "share_proposal_when_blinded": "AI help for blinded readers",
    "needs_review": "approval by a reviewer",
    "window_width": "the window's width",
    "window_level": "the window's level",
    "keep_identifiers": "keeping patient identifiers",
    "hide_file_names": "pseudonyms for file names",
}


def worded(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else "none" if value is None else repr(value)


def apply_review_rules(project: Project) -> None:
    """They hold for scans that are read already too, whose ground truth can change by it."""
    truths = ReadingLayer.objects.filter(scan__project=project, is_truth=True)
    before = set(truths.values_list("scan", "pk"))
    settle_scans(project, project.scans.exclude(status=Scan.Status.NEW, holds=None))
    after = set(truths.values_list("scan", "pk"))
    lost, gained = {scan for scan, _ in before - after}, {scan for scan, _ in after - before}
    verbs = dict.fromkeys(lost, "Withdrew") | dict.fromkeys(gained, "Set") | dict.fromkeys(lost & gained, "Replaced")
    texts = {pk: f"{verbs[pk]} ground truth of the scan, by the change of settings" for pk in sorted(verbs)}
    audit(Action.CHANGED, texts, project=project, scans=texts)


@transaction.atomic
def change_settings(project: Project, values: dict[str, Any]) -> Project:
    project = lock_project(project)
    changed = {name for name, value in values.items() if getattr(project, name) != value}
    for name in sorted(changed):
        text = f"Changed {TITLES[name]} from {worded(getattr(project, name))} to {worded(values[name])}"
        audit(Action.CHANGED, text, project=project)
        setattr(project, name, values[name])
    if (project.window_width is None) != (project.window_level is None):
        raise InputError("Give both the window's width and its level, or neither.")
    if not changed:
        nothing_to_audit()
    project.save(update_fields=changed)
    if changed & {"readers_per_scan", "needs_review"}:
        apply_review_rules(project)
    if "assist_held_out" in changed:
        enqueue_once(kinds.PROPOSE, project)
    return project


@transaction.atomic
def set_archived(project: Project, archived: bool) -> str:
    project = lock_project(project)
    if project.archived == archived:
        nothing_to_audit()
        return f"The project is {'archived already' if archived else 'not archived'}."
    project.archived = archived
    project.save(update_fields=["archived"])
    stopped = project.jobs.unfinished().filter(kind__in=[kind.key for kind in CHANGING if archived])
    for job in stopped:
        cancel(job)
    summary = "Archived the project" if archived else "Unarchived the project"
    summary += f", and cancelled {counted(len(stopped), 'job')}" if stopped else ""
    audit(Action.CHANGED, summary, project=project)
    return f"{summary}."
