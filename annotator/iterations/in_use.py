"""What proposes each layer now. Nothing here imports torch until a model is loaded."""

import hashlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached
from django.db.models import Q, QuerySet

from annotator.annotation.proposals import proposal_mask
from annotator.files import local_path
from annotator.iterations.models import ModelVersion
from annotator.projects.models import Project
from annotator.scans.models import Patient, Scan
from imaging.layers import Layer
from imaging.masks import Mask
from models_zoo.classical.methods import METHODS
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import Classical, Empty, Proposer

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel

MOST_MODELS = 6
# In a model's record: the checksums of the scans that it learned from elsewhere, and of those that gave it no truth.
FOREIGN, FOREIGN_UNLABELLED = "foreign_scans", "foreign_unlabelled"


def title_of(version: ModelVersion | None, method: str) -> str:
    if version:
        return f"Model of iteration {version.iteration.number}"
    return f"Classical method ({method})" if method else "No proposal"


@dataclass(frozen=True)
class InUse:
    """A layer's proposer: a model `version`, or else a classical `method`, or else nothing."""

    layer: Layer
    version: ModelVersion | None = None
    method: str = ""

    @property
    def title(self) -> str:
        return title_of(self.version, self.method)

    def load(self) -> Proposer:
        if self.version:
            return load_model(self.version)
        return Classical(self.method) if self.method else Empty()


def in_use(project: Project) -> dict[str, InUse]:
    """By layer name: the classical method that the lead chose, or else the model adopted, or else the recipe's."""
    active = project.model_versions.filter(active=True).select_related("iteration")
    versions, found = {version.layer_id: version for version in active}, {}
    for layer in project.layers:
        chosen = project.model_names[layer.name]
        if chosen not in METHODS and layer.id in versions:
            found[layer.name] = InUse(layer, versions[layer.id])
        else:
            found[layer.name] = InUse(layer, method=chosen if chosen in METHODS else layer.recipe.first_proposer)
    return found


def basis_of(proposers: Mapping[str, InUse], name: str) -> str:
    """A digest of all that decides a layer's masks, including what proposes the layer that it lies within."""
    used = proposers[name]
    layer, maker = used.layer, used.version.file if used.version else used.method
    within = basis_of(proposers, layer.within) if layer.within else ""
    roles = sorted((label.value, label.role) for label in layer.labels if label.role)
    return hashlib.sha256(repr((maker, layer.recipe.name, layer.former_values, roles, within)).encode()).hexdigest()


def pipeline_for(proposers: Mapping[str, InUse]) -> Pipeline:
    return Pipeline(
        [used.layer for used in proposers.values()], {name: used.load() for name, used in proposers.items()}
    )


def pipeline_of(project: Project) -> Pipeline:
    """What readers get."""
    return pipeline_for(in_use(project))


# Stored files never change, so their names are safe keys.
@cached(LRUCache(MOST_MODELS), key=lambda version: version.file, condition=threading.Condition())
def load_model(version: ModelVersion) -> "LayerModel":
    """Callers share the model, so they must not change it or its record."""
    from models_zoo.networks.layer_model import LayerModel

    return LayerModel.from_bytes(local_path(version.file).read_bytes())


def proposed_mask(scan: Scan, layer: Layer) -> Mask:
    """The scan's proposal for a layer or, where it has none, that of the recipe's method, which needs no torch."""
    if proposal := scan.proposals.filter(layer=layer.id, current=True).first():
        return proposal_mask(scan, proposal)
    return Pipeline(scan.project.layers).run(scan.volume(), [layer.name])[layer.name].mask


def containing_mask(scan: Scan, layer: Layer) -> Mask | None:
    """The proposed mask of the layer that this one lies within. None if there is no such layer, or it is empty."""
    mask = proposed_mask(scan, scan.project.layer(layer.within)) if layer.within else None
    return mask if mask is not None and mask.any() else None


def learned_scans(version: ModelVersion) -> set[str]:
    """The checksums of the scans of every patient that a model has learned from, here or in another project."""
    return {*scans_seen(version).values_list("checksum", flat=True), *version.record.get(FOREIGN, [])}


def learned_without_truth(version: ModelVersion) -> set[str]:
    """Those of `learned_scans` whose patients' truth it has never learned."""
    here = Scan.objects.filter(patient__in=learned_patients(version)).values_list("checksum", flat=True)
    return learned_scans(version) - {*here, *_foreign_truths(version)}


def scans_seen(version: ModelVersion) -> QuerySet[Scan]:
    """Those of the project's patients whom a model has learned from, with their truth or without."""
    elsewhere = Scan.objects.filter(project=version.project_id, checksum__in=version.record.get(FOREIGN, []))
    here = Q(patient__in=version.patients.values("pk")) | Q(patient__in=version.unlabelled_patients.values("pk"))
    return Scan.objects.filter(here | Q(patient__in=elsewhere.values("patient")))


def learned_patients(version: ModelVersion) -> QuerySet[Patient]:
    """The project's patients whose truth a model has learned, even if they were imported after it."""
    elsewhere = Scan.objects.filter(project=version.project_id, checksum__in=_foreign_truths(version))
    return Patient.objects.filter(Q(pk__in=version.patients.values("pk")) | Q(pk__in=elsewhere.values("patient")))


def _foreign_truths(version: ModelVersion) -> set[str]:
    return {*version.record.get(FOREIGN, [])} - {*version.record.get(FOREIGN_UNLABELLED, [])}
