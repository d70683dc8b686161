"""Examples that the model labels itself. They are made for one training, and never stored, shown or exported."""

from collections.abc import Mapping
from functools import partial
from math import ceil

from django.db import transaction

from active_learning.regions.segmenter import label_chances
from active_learning.selection.self_paced import Pace, machine_labels
from annotator.guidance.models import Policy
from annotator.projects.models import Project
from annotator.scans.models import Patient, Scan, Split
from imaging.layers import LESIONS
from imaging.masks import Mask
from models_zoo.example import Example
from models_zoo.networks.layer_model import LayerModel

MOST_SCANS = 6


@transaction.atomic
def machine_examples(project: Project, models: Mapping[str, LayerModel], confirmed_scans: int) -> dict[int, Example]:
    """By patient: untouched training scans that the model is least wrong about, fewer than readers have confirmed."""
    model = models.get(LESIONS)
    if not (Policy.of(project).machine_labels and model and model.values == project.layer(LESIONS).values):
        return {}
    pace = Pace.at(project.iteration)
    untouched = project.scans.filter(status=Scan.Status.NEW, patient__split=Split.TRAIN, survey__isnull=False)
    scans = list(untouched.order_by("survey__priority")[: min(MOST_SCANS, ceil(pace.share * confirmed_scans))])
    Patient.objects.filter(pk__in=[scan.patient_id for scan in scans]).update(split_fixed=True)
    return {scan.patient_id: Example(scan.name, scan.volume, partial(_labels, scan, model, pace)) for scan in scans}


def _labels(scan: Scan, model: LayerModel, pace: Pace, layer: str) -> Mask | None:
    if layer != LESIONS:
        return None
    chances = label_chances(model, scan.project.layer(layer), scan.volume(), range(scan.slices))
    return machine_labels(enumerate(chances), scan.grid.shape, model.values, pace)
