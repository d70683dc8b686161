"""A lead's choice of what proposes each layer."""

from collections.abc import Mapping

from django.db import transaction

from annotator.audit.changes import changes_between
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.iterations.models import ModelVersion
from annotator.jobs.kinds import PROPOSE, VALIDATE
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from imaging.errors import InputError
from models_zoo.catalogue import DESCRIPTIONS, offered_for
from models_zoo.classical.methods import METHODS


def proposers_changed(project: Project) -> None:
    """Refresh the proposals that nobody has started on, and the validation Dice."""
    enqueue_once(PROPOSE, project)
    enqueue_once(VALIDATE, project)


def check_choices(project: Project, choices: Mapping[str, str]) -> None:
    for layer, name in choices.items():
        if name not in (offered := offered_for(project.layer(layer))):
            cause = f"{name} finds only lungs and lesions" if name in DESCRIPTIONS else f"There is no model {name!r}"
            raise InputError(f"{cause}; for {layer} choose {', '.join(offered)}.")


@transaction.atomic
def choose(project: Project, choices: Mapping[str, str]) -> Project:
    """A network is trained from the next iteration on. A classical method takes over at once, and is not trained."""
    project = lock_project(project)
    check_choices(project, choices)
    for name, chosen in choices.items():
        project.layer_rows.filter(pk=project.layer(name).id).update(model=chosen)
        if chosen in METHODS:
            project.model_versions.filter(layer=project.layer(name).id).update(active=False)
    proposers_changed(project)
    before = project.model_names
    project.refresh_from_db()
    if changed := changes_between(before, project.model_names):
        audit(Action.CHANGED, f"Changed the model for {changed}", project=project)
    nothing_to_audit()
    return project


@transaction.atomic
def activate(version: ModelVersion) -> None:
    project = lock_project(version.project)
    in_use = project.model_versions.filter(layer=version.layer_id, active=True)
    number = in_use.values_list("iteration__number", flat=True).first()
    before = {version.layer.name: number and f"iteration {number}"}
    if changed := changes_between(before, {version.layer.name: f"iteration {version.iteration.number}"}):
        audit(Action.CHANGED, f"Changed the trained model in use for {changed}", project=project)
    nothing_to_audit()
    in_use.update(active=False)
    architecture = version.record["settings"]["architecture"]
    project.layer_rows.filter(pk=version.layer_id, model__in=METHODS).update(model=architecture)
    version.active = True
    version.save(update_fields=["active"])
    proposers_changed(project)
