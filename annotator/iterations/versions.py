"""A project's model versions: which are in use, and loading them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import QuerySet

from annotator.files import local_path
from annotator.iterations.models import ModelVersion
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Project
from annotator.projects.services import lock_project

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel


def active_versions(project: Project) -> QuerySet[ModelVersion]:
    """At most one for each layer. A layer without one is proposed by the classical methods."""
    return project.model_versions.filter(active=True)


def load_models(versions: Iterable[ModelVersion]) -> dict[str, "LayerModel"]:
    """The versions' networks, by layer. Torch is imported only if there are any."""
    return {version.layer: load_model(version) for version in versions}


def load_model(version: ModelVersion) -> "LayerModel":
    from models_zoo.networks.layer_model import LayerModel

    return LayerModel.from_bytes(local_path(version.file).read_bytes())


@transaction.atomic
def activate(version: ModelVersion) -> None:
    """Let `version` make its layer's proposals, and refresh those that nobody has started on."""
    project = lock_project(version.project)
    active_versions(project).filter(layer=version.layer).update(active=False)
    if version.layer in project.classical_methods:
        project.chosen_models[version.layer] = version.record["settings"]["architecture"]
        project.save(update_fields=["chosen_models"])
    version.active = True
    version.save(update_fields=["active"])
    enqueue_once(PROPOSE, project)
