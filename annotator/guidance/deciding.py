"""A lead's choices: the policy, a layer's target, accepting its model, or another round."""

from typing import Any

from django.db import transaction

from annotator.accounts.models import User
from annotator.audit.changes import changes_between
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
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
    before, dice = Policy.of(lock_project(project)), Target.of(layer).dice
    if "target_dice" in changes:
        Target.objects.update_or_create(layer_id=layer.id, defaults={"dice": changes.pop("target_dice")})
    policy, _ = Policy.objects.update_or_create(project=project, defaults=changes)
    target = f"target Dice of {layer.name}"
    old, new = ({name.replace("_", " "): getattr(each, name) for name in changes} for each in (before, policy))
    if changed := changes_between(old | {target: dice}, new | {target: Target.of(layer).dice}):
        audit(Action.CHANGED, f"Changed the {changed}", project=project)
    nothing_to_audit()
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
    text = f"Accepted the {layer.name} model of iteration {version.iteration.number}"
    if all(_acceptance(project).values()):
        text += ", which stops automatic iterations"
        Project.objects.filter(pk=project.pk).update(auto_train=False)
    audit(Action.CHANGED, text, project=project)


@transaction.atomic
def ask_for_another_round(project: Project, layer: Layer, by: User) -> None:
    """Start an iteration now, and take back the layer's acceptance. If any had stopped iterations, they go on."""
    send(record_iteration(project, by=by))
    if Target.objects.filter(layer__project=project).exclude(accepted=None).exists():
        Target.objects.filter(layer=layer.id).update(accepted=None, accepted_by=None)
        Project.objects.filter(pk=project.pk).update(auto_train=True)
        audit(Action.CHANGED, f"Let automatic iterations train {layer.name} again", project=project)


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
