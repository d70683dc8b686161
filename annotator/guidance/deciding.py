"""A lead's choices: the policy, accepting the model, or another round."""

from typing import Any

from django.db import transaction

from annotator.accounts.models import User
from annotator.guidance.models import Policy
from annotator.guidance.sources import lesion_versions
from annotator.iterations.scheduling import record_iteration
from annotator.jobs.kinds import RANK, TRAIN
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue_once, send
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from imaging.errors import InputError


@transaction.atomic
def change_policy(project: Project, **changes: Any) -> Policy:
    before = Policy.of(lock_project(project))
    policy, _ = Policy.objects.update_or_create(project=project, defaults=changes)
    if policy.selector != before.selector:
        ask_for_ranking(project)
    return policy


def ask_for_ranking(project: Project) -> None:
    if lesion_versions(project).filter(active=True).exists():
        enqueue_once(RANK, project)


@transaction.atomic
def accept_model(project: Project, by: User) -> None:
    """Keep the lesion model in use, and stop starting iterations."""
    lock_project(project)
    version = lesion_versions(project).filter(active=True).first()
    if version is None:
        raise InputError("There is no lesion model to accept yet.")
    if Job.objects.filter(project=project).of_kind(TRAIN).unfinished().exists():
        raise InputError("An iteration is running, and may replace the model. Wait for it or cancel it first.")
    change_policy(project, accepted=version, accepted_by=by)
    Project.objects.filter(pk=project.pk).update(auto_train=False)


@transaction.atomic
def ask_for_another_round(project: Project, by: User) -> None:
    """Start an iteration now. If accepting a model had stopped them, they start by themselves again."""
    send(record_iteration(project, by=by))
    if Policy.of(project).accepted_id:
        change_policy(project, accepted=None, accepted_by=None)
        Project.objects.filter(pk=project.pk).update(auto_train=True)
