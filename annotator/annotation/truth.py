"""The ground truth of each scan and layer: the one query, and reading what it finds."""

from collections.abc import Iterable

from django.db.models import QuerySet

from annotator.annotation.marks import read_confirmed, read_truth, read_unreviewed
from annotator.annotation.models import Reading, ReadingLayer
from annotator.projects.models import Project
from annotator.scans.models import DAMAGED_ARE_HIDDEN
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import Mask
from imaging.truth import Unreviewed
from imaging.volume import Volume
from models_zoo.example import Example


def confirmed_layers(project: Project, layer: Layer | None = None, split: str = "") -> QuerySet[ReadingLayer]:
    """Every layer in which a reading has confirmed anything itself, be it the truth or not."""
    parts = ReadingLayer.objects.filter(layer__project=project, layer__retired=False, any_confirmed=True, own=True)
    parts = parts.filter(layer=layer.id) if layer else parts
    parts = parts.filter(scan__patient__split=split) if split else parts
    parts = parts.filter(scan__damaged=False) if DAMAGED_ARE_HIDDEN.get() else parts
    unneeded = ("reviewed_slices", "scan__geometry", "reading__seen", "reading__to_revisit")
    return parts.select_related("layer", "reading", "scan__patient").defer(*unneeded).order_by("scan_id", "layer_id")


def truths(project: Project, layer: Layer | None = None, split: str = "") -> QuerySet[ReadingLayer]:
    """At most one for each scan and layer. Each is pinned to its `reading` and `revision`, whatever is saved later."""
    return confirmed_layers(project, layer, split).filter(is_truth=True)


def load_reading(reading_id: int) -> Reading:
    reading = Reading.objects.select_related("scan__project", "scan__patient").filter(pk=reading_id).first()
    if reading is None:
        raise InputError("A patient was deleted while the job ran. Retry it.")
    return reading


def truth_mask(truth: ReadingLayer, layer: Layer) -> Mask:
    """IGNORE wherever it is unconfirmed, unsure, or not reviewed for every label."""
    mask = read_truth(load_reading(truth.reading_id), layer, truth.revision, truth.absent)
    assert mask is not None
    return mask


def example_of(project: Project, of_one_scan: Iterable[ReadingLayer]) -> Example:
    """Named by the scan's number. It goes by the layers as `project` has them now, whatever changes later."""
    parts = {part.layer_id: part for part in of_one_scan}
    pinned = {layer.name: (layer, parts[layer.id]) for layer in project.layers if layer.id in parts}
    first = next(iter(parts.values()))

    def volume() -> Volume:
        return load_reading(first.reading_id).scan.volume()

    def truth(name: str) -> Mask | None:
        if name not in pinned:
            return None
        layer, part = pinned[name]
        return read_confirmed(load_reading(part.reading_id), layer, part.revision)

    def unreviewed(name: str) -> Unreviewed:
        if name not in pinned:
            return {}
        layer, part = pinned[name]
        return read_unreviewed(load_reading(part.reading_id), layer, part.revision, part.absent)

    return Example(str(first.scan_id), volume, truth, unreviewed)
