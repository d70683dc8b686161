"""Examples that the models label themselves. They are made for one training, and never stored, shown or exported."""

from collections.abc import Mapping
from functools import partial
from math import ceil

from django.db import transaction

from active_learning.regions.segmenter import label_probabilities
from active_learning.selection.self_paced import Pace, machine_labels
from annotator.guidance.models import Policy
from annotator.guidance.sources import ranked_versions, scan_pipeline
from annotator.iterations.in_use import containing_mask, load_model
from annotator.iterations.models import ModelVersion
from annotator.projects.models import Project
from annotator.scans.models import Patient, Scan, Split
from imaging.layers import Layer
from imaging.masks import Mask
from models_zoo.example import Example

MOST_SCANS = 6


def machine_examples(project: Project, confirmed_scans: int) -> list[Example]:
    """The untouched training scans that the models are least wrong about; fewer than readers have confirmed."""
    if not Policy.of(project).machine_labels:
        return []
    # A model that has not learned a label would call all of it background.
    versions = {
        layer: version
        for layer, version in ranked_versions(project).items()
        if not load_model(version).unknown_labels(layer)
    }
    if not versions:
        return []
    pace = Pace.at(project.iteration)
    untouched = project.scans.filter(status=Scan.Status.NEW, patient__split=Split.TRAIN, priority__isnull=False)
    with transaction.atomic():
        scans = list(untouched.order_by("priority")[: min(MOST_SCANS, ceil(pace.share * confirmed_scans))])
        Patient.objects.filter(pk__in=[scan.patient_id for scan in scans]).update(split_fixed=True)
    return [Example(str(scan.pk), scan.volume, partial(_labels, scan, versions, pace)) for scan in scans]


def _labels(scan: Scan, versions: Mapping[Layer, ModelVersion], pace: Pace, name: str) -> Mask | None:
    if (layer := scan.project.layer(name)) not in versions:
        return None
    pipeline = scan_pipeline(scan, layer, versions[layer], containing_mask(scan, layer))
    _, probabilities = label_probabilities(pipeline, name, scan.volume(), range(scan.slices))
    return machine_labels(enumerate(probabilities), scan.grid.shape, sorted(layer.values), pace)
