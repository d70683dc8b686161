"""What the engine reads of a project: the layers that it ranks, their models, and its own last file."""

from functools import lru_cache
from typing import TYPE_CHECKING

from django.db.models import QuerySet

from annotator.files import local_path
from annotator.guidance.models import Assessment, LearnedEngine
from annotator.iterations.in_use import containing_mask, in_use, load_model
from annotator.iterations.models import ModelVersion
from annotator.projects.models import MAX_LAYERS, Project
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import Layer, main_layers
from imaging.masks import Mask
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import Empty, GivenMask, Proposer

if TYPE_CHECKING:
    from active_learning.selection.engine import Engine


def guided_layer(project: Project, name: str = "") -> Layer:
    """The main layer of that name, or the first."""
    layers = main_layers(project.layers)
    layer = project.layer(name) if name else layers[0]
    if layer not in layers:
        others = ", ".join(each.name for each in layers)
        raise InputError(f"The layer {layer.name} is auxiliary, so it has no guidance. Choose from {others}.")
    return layer


def ranked_versions(project: Project) -> dict[Layer, ModelVersion]:
    """The main layers that a model proposes. A classical method gives no probabilities to rank by."""
    proposers = in_use(project)
    return {layer: version for layer in main_layers(project.layers) if (version := proposers[layer.name].version)}


def assessments_of(project: Project) -> QuerySet[Assessment]:
    """Those made since the labels last changed."""
    return Assessment.objects.filter(scan__project=project, layers_revision=project.layers_revision)


def scan_pipeline(scan: Scan, layer: Layer, version: ModelVersion, container: Mask | None) -> Pipeline:
    """Proposes the layer with `version`, and cleans it against the scan's known `container`."""
    proposers: dict[str, Proposer] = {layer.name: load_model(version)}
    if layer.within:
        proposers[layer.within] = Empty() if container is None else GivenMask(container)
    return Pipeline(scan.project.layers, proposers)


def container_and_roi(scan: Scan, layer: Layer) -> tuple[Mask | None, Mask]:
    """Both come from proposals, never from a reader, so that features mean the same before and after correcting."""
    from active_learning.regions.roi import roi_of

    container = containing_mask(scan, layer)
    return container, roi_of(scan.volume(), layer, container)


def engines_of(layer: Layer) -> QuerySet[LearnedEngine]:
    """The newest is last."""
    return LearnedEngine.objects.filter(layer=layer.id)


@lru_cache(maxsize=MAX_LAYERS)
def load_engine(file: str) -> "Engine":
    """Stored files never change, so their names are safe keys."""
    from active_learning.selection.engine import Engine

    return Engine.from_bytes(local_path(file).read_bytes())
