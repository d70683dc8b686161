"""Models that learn from one site's patients alone, to be measured and discarded."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.conf import settings

from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import example_of
from annotator.projects.models import Project
from annotator.scans.models import Split
from imaging.layers import Layer
from imaging.progress import Progress
from models_zoo.example import Example

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel

NO_SITE = "No site given"
MAX_SITE_MODELS = 12

# A site and a patient's id. One patient may have scans from several sites.
SitePatient = tuple[str, int]


def examples_by_site(project: Project, parts: Sequence[ReadingLayer]) -> list[tuple[SitePatient, Example]]:
    return [((part.scan.site, part.scan.patient_id), example_of(project, [part])) for part in parts]


def training_sites(parts: Sequence[ReadingLayer]) -> dict[str, list[ReadingLayer]]:
    """The training patients' parts at the largest sites, in the order of the sites' names."""
    by_site = defaultdict(list)
    for part in parts:
        if part.scan.patient.split == Split.TRAIN:
            by_site[part.scan.site].append(part)
    return dict(sorted(sorted(by_site.items(), key=lambda site: -len(site[1]))[:MAX_SITE_MODELS]))


def train_on(
    project: Project, layer: Layer, parts: Sequence[ReadingLayer], architecture: str, seconds: float, progress: Progress
) -> "LayerModel | None":
    """A segmenter alone."""
    # Imported here, so that a report which trains nothing never waits for torch.
    from models_zoo.training.layers import train_layers

    return train_layers(
        [example_of(project, [part]) for part in parts],
        [layer],
        seconds=seconds,
        architectures={layer.name: architecture},
        changes={"correctors_share": 0},
        encoder_weights=settings.ENCODER_WEIGHTS,
        on_progress=progress,
    ).get(layer.name)
