"""A lead's choices: the policy, a layer's target, accepting its model, or another round."""

from typing import Any

from django.db import transaction

from annotator.accounts.models import User
from annotator.guidance.models import Policy, Target
from annotator.guidance.sources import ranked_versions
from annotator.iterations.scheduling import record_iteration
from annotator.jobs.kinds import RANK, TRAIN
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue_once, send
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from imaging.errors import InputError
from imaging.layers import Layer, main_layers


@transaction.atomic
def change_policy(project: Project, layer: Layer, **changes: Any) -> None:
    """`target_dice` is the layer's. The other changes are the whole project's."""
    before = Policy.of(lock_project(project))
    if "target_dice" in changes:
        Target.objects.update_or_create(layer_id=layer.id, defaults={"dice": changes.pop("target_dice")})
    policy, _ = Policy.objects.update_or_create(project=project, defaults=changes)
    if policy.selector != before.selector and ranked_versions(project):
        enqueue_once(RANK, project)


@transaction.atomic
def accept_model(project: Project, layer: Layer, by: User) -> None:
    """Keep the layer's model. Once every main layer's is accepted, iterations no longer start by themselves."""
    project = lock_project(project)
    version = ranked_versions(project).get(layer)
    if version is None:
        raise InputError(f"No model is in use for {layer.name}, so there is none to accept.")
    if Job.objects.filter(project=project).of_kind(TRAIN).unfinished().exists():
        raise InputError("An iteration is running, and may replace the model. Wait for it or cancel it first.")
    Target.objects.update_or_create(layer_id=layer.id, defaults={"accepted": version, "accepted_by": by})
    if all(_acceptance(project).values()):
        Project.objects.filter(pk=project.pk).update(auto_train=False)


@transaction.atomic
def ask_for_another_round(project: Project, layer: Layer, by: User) -> None:
    """Start an iteration now, and take back the layer's acceptance. If any had stopped iterations, they go on."""
    send(record_iteration(project, by=by))
    if Target.objects.filter(layer__project=project).exclude(accepted=None).exists():
        Target.objects.filter(layer=layer.id).update(accepted=None, accepted_by=None)
        Project.objects.filter(pk=project.pk).update(auto_train=True)


def layers_to_keep(project: Project) -> list[str]:
    """The accepted layers, which an iteration leaves alone. If all are accepted, the lead has asked to train anyway."""
    accepted = _acceptance(project)
    return [] if all(accepted.values()) else [name for name in accepted if accepted[name]]


def _acceptance(project: Project) -> dict[str, bool]:
    """For each main layer that is trained, whether the lead has accepted the model in use."""
    accepted = set(Target.objects.filter(layer__project=project, accepted__active=True).values_list("layer", flat=True))
    return {
        layer.name: layer.id in accepted for layer in main_layers(project.layers) if layer.name in project.architectures
    }
