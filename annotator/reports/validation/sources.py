"""Where the masks that a report judges come from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from django.db.models import QuerySet

from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import confirmed_layers, example_of
from annotator.iterations.in_use import InUse, in_use, pipeline_for
from annotator.iterations.models import ModelVersion
from annotator.projects.models import Project
from annotator.reports.validation.measuring import Answer
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.layers import Layer
from models_zoo.proposer import Prediction


@dataclass(frozen=True)
class Origin:
    """What made one layer's masks. A model's were cleaned against those of `container`, if its layer lies in one."""

    name: str
    proposer: InUse | None = None
    container: InUse | None = None

    @property
    def version(self) -> ModelVersion | None:
        return self.proposer.version if self.proposer else None


class Source(Protocol):
    def origin(self, layer: Layer) -> Origin: ...

    def covered(self, layer: Layer, scan_ids: Collection[int]) -> Collection[int]:
        """Those of the scans for which it has a mask."""

    def answers(self, scan: Scan, layers: Sequence[Layer]) -> dict[str, Answer]:
        """By layer name. IGNORE in a mask leaves those voxels out of the comparison."""


def classical_proposers(project: Project) -> dict[str, InUse]:
    """For each layer, the classical method that the lead chose, or else its recipe's, if that has one."""
    return {
        name: InUse(used.layer, method=used.method or used.layer.recipe.first_proposer)
        for name, used in in_use(project).items()
    }


class ProposedMasks:
    """What is in use, or else one iteration's models, with the classical method for a layer that it did not train.

    Each is measured as readers would get it if it alone were put in use.
    """

    def __init__(self, project: Project, iteration: int | None) -> None:
        self.in_use = self.judged = in_use(project)
        if iteration is not None:
            versions = {each.layer_id: each for each in project.model_versions.filter(iteration__number=iteration)}
            self.judged = classical_proposers(project) | {
                layer.name: InUse(layer, versions[layer.id]) for layer in project.layers if layer.id in versions
            }

    def origin(self, layer: Layer) -> Origin:
        judged = self.judged[layer.name]
        return Origin(judged.title, judged, self.in_use.get(layer.within) if judged.version else None)

    def covered(self, layer: Layer, scan_ids: Collection[int]) -> Collection[int]:
        return scan_ids

    def answers(self, scan: Scan, layers: Sequence[Layer]) -> dict[str, Answer]:
        volume, names = scan.volume(), [layer.name for layer in layers]
        used = [name for name in names if self.judged[name] == self.in_use[name]]
        predictions: dict[str, Prediction] = {}
        for group in filter(None, [used, *([name] for name in names if name not in used)]):
            pipeline = pipeline_for(self.in_use | {name: self.judged[name] for name in group})
            predictions |= pipeline.run(volume, group, with_probability=True)
        return {name: Answer(each.mask, each.probability) for name, each in predictions.items()}


def confirmed_by(project: Project, username: str) -> QuerySet[ReadingLayer]:
    parts = confirmed_layers(project).filter(reading__reader__username=username)
    if not parts.exists():
        raise InputError(f"Nobody called {username!r} has confirmed anything in this project.")
    return parts.exclude(scan__status=Scan.Status.EXCLUDED)


def had_help(part: ReadingLayer) -> bool:
    """Starting from another reading's mask inflates agreement with it, as a shared proposal does."""
    return part.assisted or bool(part.inherited) or part.reading.copied_from_id is not None


class ReaderMasks:
    """What one person has confirmed."""

    def __init__(self, project: Project, username: str) -> None:
        self.project, self.username = project, username
        self.parts = {(part.scan_id, part.layer_id): part for part in confirmed_by(project, username)}

    def origin(self, layer: Layer) -> Origin:
        return Origin(f"Reader {self.username}")

    def covered(self, layer: Layer, scan_ids: Collection[int]) -> Collection[int]:
        return {scan_id for scan_id in scan_ids if (scan_id, layer.id) in self.parts}

    def answers(self, scan: Scan, layers: Sequence[Layer]) -> dict[str, Answer]:
        parts = {layer.name: self.parts[scan.pk, layer.id] for layer in layers}
        example = example_of(self.project, parts.values())
        return {
            name: Answer(mask, assisted=had_help(part), unreviewed=example.unreviewed(name))
            for name, part in parts.items()
            if (mask := example.truth(name)) is not None
        }
