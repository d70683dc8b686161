"""Which model or classical method a project uses for each layer."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from django.db import transaction

from annotator.iterations.versions import active_versions, load_models
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from imaging.errors import InputError
from models_zoo.catalogue import DESCRIPTIONS, offered_for
from models_zoo.classical.methods import METHODS

if TYPE_CHECKING:
    from models_zoo.segment import Proposers


def proposers_of(project: Project) -> "Proposers":
    return {**project.classical_methods, **load_models(active_versions(project))}


def check_choices(project: Project, choices: Mapping[str, str]) -> None:
    for layer, name in choices.items():
        if name not in (offered := offered_for(project.layer(layer))):
            cause = f"{name} finds only lungs and lesions" if name in DESCRIPTIONS else f"There is no model {name!r}"
            raise InputError(f"{cause}; for {layer} choose {', '.join(offered)}.")


@transaction.atomic
def choose(project: Project, choices: Mapping[str, str]) -> Project:
    """A network is trained from the next iteration on. A classical method takes over at once, and is not trained."""
    check_choices(project, choices)
    project = lock_project(project)
    project.chosen_models |= choices
    project.save(update_fields=["chosen_models"])
    active_versions(project).filter(layer__in=[layer for layer in choices if choices[layer] in METHODS]).update(
        active=False
    )
    enqueue_once(PROPOSE, project)
    return project
