"""Where the masks that a report judges come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from django.db.models import QuerySet

from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading
from annotator.iterations.models import ModelVersion
from annotator.iterations.versions import active_versions, load_models
from annotator.projects.models import Project
from annotator.reports.validation.cases import Case, cases_of
from annotator.reports.validation.measuring import Answer
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import Layer

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel


@dataclass(frozen=True)
class Origin:
    """What made one layer's masks."""

    name: str
    version: ModelVersion | None = None
    is_classical: bool = False


class Source(Protocol):
    def origin(self, layer: Layer) -> Origin: ...

    def covered(self, cases: Sequence[Case], layer: Layer) -> list[Case]:
        """The cases for which it has a mask."""

    def answer(self, scan: Scan, layer: Layer) -> Answer:
        """Not asked where the origin is classical. IGNORE in the mask leaves those voxels out of the comparison."""

    def was_assisted(self, scan: Scan, layer: Layer) -> bool: ...


def had_help(reading: Reading, layer: Layer) -> bool:
    return layer.name in reading.ai_layers


class ModelMasks:
    """One iteration's models, or by default those in use. A layer without one gets the classical methods."""

    def __init__(self, project: Project, iteration: int | None) -> None:
        versions = project.model_versions
        chosen = active_versions(project) if iteration is None else versions.filter(iteration__number=iteration)
        self.versions = {version.layer: version for version in chosen}

    @cached_property
    def models(self) -> dict[str, "LayerModel"]:
        return load_models(self.versions.values())

    def origin(self, layer: Layer) -> Origin:
        if version := self.versions.get(layer.name):
            return Origin(f"Model of iteration {version.iteration.number}", version)
        return Origin("Classical methods", is_classical=True)

    def covered(self, cases: Sequence[Case], layer: Layer) -> list[Case]:
        return list(cases)

    def answer(self, scan: Scan, layer: Layer) -> Answer:
        # Imported here, so that a report without a model never waits for torch.
        from models_zoo.networks.inference import predict_mask

        certainty = np.zeros(scan.grid.shape, dtype=np.uint8)
        return Answer(predict_mask(self.models[layer.name], layer, scan.volume(), certainty), certainty)

    def was_assisted(self, scan: Scan, layer: Layer) -> bool:
        return False


def readings_by(project: Project, username: str) -> QuerySet[Reading]:
    readings = Reading.objects.filter(scan__project=project, reader__username=username)
    if not readings.exclude(edited_at=None).exists():
        raise InputError(f"Nobody called {username!r} has read a scan in this project.")
    return readings


class ReaderMasks:
    """What one person has confirmed."""

    def __init__(self, project: Project, username: str) -> None:
        self.username, self.readings = username, readings_by(project, username)

    def origin(self, layer: Layer) -> Origin:
        return Origin(f"Reader {self.username}")

    def covered(self, cases: Sequence[Case], layer: Layer) -> list[Case]:
        read = {case.scan_id for case in cases_of(self.readings, layer.name)}
        return [case for case in cases if case.scan_id in read]

    def answer(self, scan: Scan, layer: Layer) -> Answer:
        confirmed = read_truth(self.readings.get(scan=scan), layer.name)
        if confirmed is None:
            raise InputError(f"{self.username} withdrew a confirmation while the report was being made. Retry it.")
        return Answer(confirmed)

    def was_assisted(self, scan: Scan, layer: Layer) -> bool:
        """Starting from another reader's mask inflates agreement as a shared proposal does."""
        reading = self.readings.get(scan=scan)
        return had_help(reading, layer) or reading.copied_from_id is not None
